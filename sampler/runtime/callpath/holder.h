// Naming the code that held a lock while other threads waited for it.
#pragma once

#include "thread/thread.h"

// The threads that wait for the locks whose addresses lead here.
struct queue {
    unsigned waiters;
    const void *blamed; // the latest of those locks to have been looked at
    uint64_t next_blame_ticks;
};

enum { LOCK_QUEUES = 512 };
extern struct queue lock_queues[LOCK_QUEUES];

static inline struct queue *queue_of(const void *lock) {
    return &lock_queues[mix(0, (uintptr_t)lock) % LOCK_QUEUES];
}

void holder_blame(const void *lock, void *cfa);

// For a wrapper that is about to release a lock.
#define LOCK_RELEASING(lock)                                                                                           \
    (__builtin_expect(__atomic_load_n(&queue_of(lock)->waiters, __ATOMIC_RELAXED), 0) ? holder_blame(lock, ANCHOR())   \
                                                                                      : (void)0)

// Around the calling thread's wait for a lock.
void queue_join(struct waits *waits, const void *lock);
void queue_leave(struct waits *waits);

// Blames an instruction, rather than a stack, for a part of one of the calling thread's waits.
void holder_name(struct thread *thread, const struct xf_node *wait, const void *code, int64_t ticks);
