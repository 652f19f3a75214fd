// The cost of counting, and the bound on it.
#pragma once

#include "thread/thread.h"
#include "unwind/unwind.h"

// Called with each sample of CPU time, or with NULL for one that is not recorded. It measures what counting costs the
// thread, and takes out the probes that may stop and cost too much.
void counting_review(struct thread *thread, const struct unwinder *sample);
