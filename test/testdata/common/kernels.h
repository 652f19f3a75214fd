// Makes code at run time, and tells of it in the ways that compilers do. Each kernel counts its first argument down.
#include <elf.h>
#include <fcntl.h>
#include <spin.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __aarch64__
#define COUNT_DOWN "\x00\x04\x00\xf1\xe1\xff\xff\x54" // 1: subs x0, x0, 1; b.ne 1b
#define RETURN "\xc0\x03\x5f\xd6"
#define IN_FRAME(code) "\xf3\x53\xbf\xa9" code "\xf3\x53\xc1\xa8" // stp and ldp of x19 and x20
#else
#define COUNT_DOWN "\x48\xff\xcf\x75\xfb"   // 1: dec %rdi; jnz 1b
#define SUBTRACT "\x48\x83\xef\x01\x75\xfa" // 1: sub $1, %rdi; jnz 1b
#define RETURN "\xc3"
#define IN_FRAME(code) "\x53\x41\x54" code "\x41\x5c\x5b" // push and pop of rbx and r12
#endif
#define PUT(page, code) put(page, code, sizeof code - 1)

static size_t last_size;

// The page may be NULL.
static inline char *put(char *page, const char *code, size_t size) {
    page = mmap(page, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | (page ? MAP_FIXED : 0), -1, 0);
    memcpy(page, code, last_size = size);
    __builtin___clear_cache(page, page + size);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    return page;
}

#define RUN(seconds, kernel, callee) SPIN_ON(seconds, ((void (*)(long, void *))(kernel))(30000, callee))

static inline const char *map_path(void) {
    static char path[64];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    return path;
}

static inline void tell(FILE *map, const char *kernel, const char *name) {
    fprintf(map, "%lx %zx %s\n", (unsigned long)kernel, last_size, name);
}
