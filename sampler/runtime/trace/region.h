// The regions that a program marks through the API.
#pragma once

#include "store/store.h"
#include "unwind/unwind.h"

struct thread;

enum { MAX_OPEN_REGIONS = 256 };

struct region {
    uint64_t key; // what its end must name: its id or, if it was pushed, the hash of its label
    bool is_pushed;
    xf_id label;
    const struct xf_node *site; // the stack that began it, or NULL
    uintptr_t cfa;              // of the call that began it
};

// It starts as zeros.
struct regions {
    unsigned depth;
    unsigned timed;  // how many of them are on the shadow stack
    unsigned excess; // begun beyond the limit, and not yet ended
    struct region open[MAX_OPEN_REGIONS];
};

// These act on the calling thread, and are false for a mismatch.
bool region_begin(int id, const char *label, size_t length, void *frame);
bool region_end(int id, void *frame);
bool region_push(const char *label, size_t length, void *frame);
bool region_pop(const char *label, size_t length, void *frame);

void regions_before_fork(void);
void regions_after_fork(void);

// Called as a thread or the process ends, to warn of a region that is still open.
void regions_check_closed(const struct thread *thread);

// How many of a stack's frames, from the outermost, lie outside the region.
unsigned region_outer_frames(const struct region *region, const struct unwinder *unwinder);
