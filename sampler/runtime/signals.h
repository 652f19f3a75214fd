// Sharing one signal with a program that does not know of it.
#pragma once

#include <signal.h>

#include "system.h"

// It is ignored by default, so no mishap lets it kill the program, and hardly any program uses it.
enum { SAMPLING_SIGNAL = SIGURG };

void signals_start(void);

// Unblocks the signal in the calling thread, while the program goes on seeing its own mask.
void signals_admit_samples(void);

// Sets the mask that the program believes the thread has, for a new thread to inherit.
// Returns the mask to restore.
signal_mask signals_lend_mask(void);

// From now on a thread that gets the signal stands still.
void signals_park_threads(void);

// The bytes of stack that a sample takes.
size_t signals_stack_need(void);
