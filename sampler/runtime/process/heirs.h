// A program that becomes a daemon leaves the run to its forked copies, and the last of those ends it.
#pragma once

#include <stdbool.h>

// Both are called in the parent.
void heirs_before_fork(void);
void heirs_after_fork(void);

// For the first process, as it exits: whether it forked only to make way for a copy that still runs.
bool heirs_take_over(void);

// For any process that is ending: true for the last, once the first has made way.
bool heirs_leave(void);
