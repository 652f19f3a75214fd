// The signal mask that the program believes a thread has. The runtime keeps two signals open whatever that says.
#pragma once

#include <signal.h>

#include "base/system.h"

// What a new thread must inherit, beside the kernel's mask. The second is called in that thread.
signal_mask masks_to_inherit(void);
void masks_inherit(signal_mask inherited_mask);

// Once the program handles the sampling signal, its wish to block it counts. Returns the bit to add to the mask.
signal_mask masks_give_up_samples(void);

// The program's mask as a signal came.
signal_mask mask_at_signal(const ucontext_t *context);

// Around the program's handler. The first returns the mask to give the kernel, for the handler to see this one.
signal_mask masks_before_handler(ucontext_t *context, signal_mask mask);
void masks_after_handler(ucontext_t *context);

// Around a call that waits under a mask of its own, which may be NULL.
void masks_begin_wait(const sigset_t *const *mask);
void masks_end_wait(void);
