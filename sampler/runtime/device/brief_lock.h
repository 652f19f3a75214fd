// A lock for a few instructions on the way of each launch. Blocking signals, as a struct lock does, would cost more
// than all the rest. So a signal handler that calls exit may meet its own thread's lock, and must then do without.
#pragma once

#include <pthread.h>

#include "base/system.h"

struct brief_lock {
    pthread_t holder;
};

static inline bool brief_lock_is_own(const struct brief_lock *lock) {
    return __atomic_load_n(&lock->holder, __ATOMIC_RELAXED) == pthread_self();
}

static inline void brief_lock_take(struct brief_lock *lock) {
    enum { SPINS = 1000 };
    pthread_t own = pthread_self(), none = 0;
    for (unsigned tries = 0;
         !__atomic_compare_exchange_n(&lock->holder, &none, own, true, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED); none = 0)
        if (++tries > SPINS)
            SYSTEM(nanosleep, &((struct timespec){.tv_nsec = MICROSECOND}));
}

static inline void brief_lock_release(struct brief_lock *lock) {
    __atomic_store_n(&lock->holder, 0, __ATOMIC_RELEASE);
}
