// Bursts: short logs of what hot loops really run. Signals must wait while these are called.
#pragma once

#include "thread/thread.h"
#include "unwind/unwind.h"

// Called with each sample that is recorded. It ends the thread's last burst, and may send it into a twin for the next.
void burst_begin(struct thread *thread, const struct unwinder *sample, ucontext_t *context);

void burst_end(struct thread *thread);
