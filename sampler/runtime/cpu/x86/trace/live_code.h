// Changing code that other threads may be running. A patch is one store within a cache line, so a thread fetches the
// old instruction or the new.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

static inline int code_access(const struct dl_phdr_info *module) {
    (void)module;
    return PROT_READ | PROT_EXEC;
}

static inline bool code_is_as_built(uintptr_t address, uint8_t first_byte) {
    return *(const volatile uint8_t *)address == first_byte;
}

static inline void code_store(uintptr_t address, const uint8_t *bytes, unsigned size) {
    enum { CACHE_LINE = 64 };
    typedef volatile uint64_t __attribute__((aligned(1), may_alias)) word;
    if (size == 1) {
        *(volatile uint8_t *)address = bytes[0];
        return;
    }
    uintptr_t last = address / CACHE_LINE * CACHE_LINE + CACHE_LINE - sizeof(word);
    uintptr_t start = address < last ? address : last;
    union {
        uint64_t whole;
        uint8_t bytes[sizeof(word)];
    } content = {*(word *)start};
    for (unsigned i = 0; i < size; i++)
        content.bytes[address - start + i] = bytes[i];
    *(word *)start = content.whole;
}
