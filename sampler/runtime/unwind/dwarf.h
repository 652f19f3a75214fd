// Reading the numbers that DWARF is made of. The tables are trusted as far as the C++ runtime
// trusts them; what they say about the stack is not.
#pragma once

#include <stdint.h>

typedef const uint8_t *cursor;

static inline uint64_t take_unsigned(cursor *at, unsigned size) {
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t) * (*at)++ << 8 * i;
    return value;
}

static inline int64_t take_signed(cursor *at, unsigned size) {
    unsigned spare = 64 - 8 * size;
    return (int64_t)(take_unsigned(at, size) << spare) >> spare;
}

static inline uint64_t take_uleb(cursor *at) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << (shift & 63);
        if (!(byte & 0x80))
            return value;
    }
}

static inline int64_t take_sleb(cursor *at) {
    cursor start = *at;
    uint64_t value = take_uleb(at);
    unsigned bits = 7 * (unsigned)(*at - start);
    return bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}
