// Changes to a word that only one thread and its signal handlers use. They need no order, but must not be cut in two.
#pragma once

#include <stdint.h>

static inline uint64_t own_fetch_add(uint64_t *word, uint64_t addend) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    uint64_t old = __atomic_fetch_add(word, addend, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return old;
}

static inline void own_replace(uint64_t *word, uint64_t expected, uint64_t desired) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_compare_exchange_n(word, &expected, desired, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
