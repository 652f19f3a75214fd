// Sharing signals with a program that does not know of it.
#pragma once

#include <signal.h>

#include "base/system.h"
#include "sample/sample.h"

// Only the first call does anything.
void signals_start(void);
bool signals_are_started(void);

// Gives the kernel the program's own actions, and the calling thread its own mask.
void signals_stop(void);

// Has the runtime see this signal even if the program does not handle it.
void signals_watch(int number);

bool signals_program_handles(int number);

// Opens the runtime's signals in the calling thread, while the program goes on seeing its own mask.
void signals_admit_samples(void);

// From now on a thread that gets the sampling signal stands still.
void signals_park_threads(void);

// For signal_return.
void signals_after_handler(ucontext_t *context);
