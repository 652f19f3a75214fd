// Compilers call these two behind the source's back. libc's versions use vector registers,
// which a probe must leave as it found them.
#include <stddef.h>
#include <stdint.h>

// It may lie anywhere. Being volatile, it keeps the loops from becoming calls of themselves.
typedef volatile uint64_t __attribute__((aligned(1), may_alias)) word;

__attribute__((visibility("hidden"), used)) void *memcpy(void *to, const void *from, size_t size) {
    size_t at = 0;
    for (; size - at >= sizeof(word); at += sizeof(word))
        *(word *)((char *)to + at) = *(const word *)((const char *)from + at);
    for (; at < size; at++)
        ((volatile char *)to)[at] = ((const char *)from)[at];
    return to;
}

__attribute__((visibility("hidden"), used)) void *memset(void *to, int byte, size_t size) {
    size_t at = 0;
    for (; size - at >= sizeof(word); at += sizeof(word))
        *(word *)((char *)to + at) = (uint8_t)byte * 0x0101010101010101u;
    for (; at < size; at++)
        ((volatile char *)to)[at] = (char)byte;
    return to;
}
