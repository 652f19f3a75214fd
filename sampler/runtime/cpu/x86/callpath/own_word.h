// Changes to a word that only one thread and its signal handlers use. One instruction is enough, with no lock.
#pragma once

#include <stdint.h>

static inline uint64_t own_fetch_add(uint64_t *word, uint64_t addend) {
    __asm__ volatile("xaddq %0, %1" : "+r"(addend), "+m"(*word) : : "cc", "memory");
    return addend;
}

static inline void own_replace(uint64_t *word, uint64_t expected, uint64_t desired) {
    __asm__ volatile("cmpxchgq %2, %1" : "+a"(expected), "+m"(*word) : "r"(desired) : "cc", "memory");
}
