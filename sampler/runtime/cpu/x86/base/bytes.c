// Compilers call these two behind the source's back. libc's versions use vector registers,
// which a probe must leave as it found them.
#include <stddef.h>

__attribute__((visibility("hidden"), used)) void *memcpy(void *to, const void *from, size_t size) {
    void *cursor = to;
    __asm__ volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(size) : : "memory");
    return to;
}

__attribute__((visibility("hidden"), used)) void *memset(void *to, int byte, size_t size) {
    void *cursor = to;
    __asm__ volatile("rep stosb" : "+D"(cursor), "+c"(size) : "a"(byte) : "memory");
    return to;
}
