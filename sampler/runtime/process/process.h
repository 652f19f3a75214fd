// The life of a measured process.
#pragma once

#include <stdbool.h>

#include "base/interpose.h"

// Goes up in a forked child, before other libraries' fork handlers run.
EXPORT extern unsigned pat_fork_count;

// Starts measuring, the first time that it is called. Whatever may run before the runtime's
// constructor calls it. False when it is too early even for that.
bool process_start(void);

// Completes the raw file, and makes no system call from then on. The reason is what the program does.
void process_withdraw(const char *reason);
