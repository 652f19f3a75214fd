// The life of a measured process.
#pragma once

#include <stdbool.h>

#include "base/interpose.h"

// Goes up in a forked child, before other libraries' fork handlers run.
EXPORT extern unsigned pat_fork_count;

// Starts measuring, the first time that it is called. Whatever may run before the runtime's
// constructor calls it. False when it is too early even for that.
bool process_start(void);

bool process_is_measured(void);

// Whether this is the process that the launcher or the user started, rather than a child.
bool process_is_first(void);

// A child gets its raw file only once it has something to keep, so that a script's thousand short
// commands leave none. So does a process that PAT_RT_MIN_TIME may yet find too short. This gives
// it the file; false when it cannot have one. The sampling handler may call it.
bool process_attach_file(void);
