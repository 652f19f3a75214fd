// The regions that a program marks through the API.
#pragma once

#include "base/interpose.h"
#include "thread/thread.h"

// These act on the calling thread, and are false for a mismatch.
bool region_begin(int id, const char *label, size_t length, void *frame);
bool region_end(int id, void *frame);
bool region_push(const char *label, size_t length, void *frame);
bool region_pop(const char *label, size_t length, void *frame);

// The ranges of NVTX and Kokkos. A program may have them with no thought of Pat, so they need not nest, and a mismatch
// draws no warning. An end is that of the thread's innermost range with its owner.
EXPORT void pat_range_begin(const void *owner, const char *label, void *frame);
EXPORT void pat_range_end(const void *owner, void *frame);

// A range with an id, which any thread may stop. It is a region of the thread that starts it.
EXPORT uint64_t pat_range_start(const char *label, void *frame);
EXPORT void pat_range_stop(uint64_t id, void *frame);

// A fork holds it.
extern struct lock regions_lock;

// Called as a thread or the process ends, to warn of a region that is still open.
void regions_check_closed(struct thread *thread);
