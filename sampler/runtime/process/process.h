// The life of a measured process.
#pragma once

#include <stdbool.h>

#include "process/forks.h"

// Starts measuring, the first time that it is called. Whatever may run before the runtime's
// constructor calls it. False when it is too early even for that.
bool process_start(void);

// Completes the raw file, and makes no system call from then on. The reason is what the program does.
void process_withdraw(const char *reason);
