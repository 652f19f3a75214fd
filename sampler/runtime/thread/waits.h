// A thread's time off the CPU, which callpath/wait.c accounts for.
#pragma once

#include "store/store.h"
#include "store/xf_waits.h"

// How often a thread has left the CPU, and why.
struct switches {
    int64_t sleeps;
    int64_t preemptions;
    int64_t major_faults;
};

// It starts as zeros in each life of a thread.
struct waits {
    // The call that may block, which the thread is in.
    uintptr_t cfa; // the wrapper's, or 0 outside any
    uintptr_t return_address;
    struct xf_node *node; // its XF_WAIT
    int64_t began;        // on the window's clock
    bool is_claiming;     // so the sampling handler keeps out
    bool claims_late;     // it is in a wrapped call on a file, which will claim its sleeps once it has ended

    // The thread that releases a lock reads these three.
    const void *lock; // which that call waits for
    xf_id lock_wait;
    int64_t blamed_until;

    int64_t earlier_ns;       // off the CPU, in the earlier lives of its record
    int64_t claimed_ns;       // of its time off the CPU, what nodes hold
    struct switches counted;  // by the kernel, when it was last asked
    struct switches unplaced; // those of them that no node holds
    const struct xf_node *last_sample;
    struct xf_node *recent; // the XF_WAIT that was looked up last

    // Calls that were too brief to ask the kernel about, and one of them, drawn by its length.
    uint64_t brief_ticks;
    struct xf_node *brief;
};
