// Noting the samples and the waits of a thread that drives a device. A signal handler may call these.
#pragma once

#include "thread/spans.h"
#include "thread/thread.h"

// It ends the one before, if that is open.
void spans_add(struct spans *spans, struct span span);

void spans_add_sample(struct thread *thread, const struct xf_node *node, uint64_t samples, uint64_t now_ns);
// The clock is the window's, and was read just now.
void spans_begin_sleep(struct thread *thread, int64_t clock, const struct xf_node *wait);
void spans_end_sleep(struct thread *thread, int64_t clock, uint64_t length_ns);
