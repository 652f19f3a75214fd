// The runtime's own way to the kernel.
//
// libc's functions set errno, are cancellation points, and may be replaced by the program or by
// another tool. These do none of that, so a signal handler or a probe may call them. A failure
// is a negative errno.
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/cpu.h"
#include "base/space.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

// Newer CPUs have only clone. No call has this number.
#ifndef SYS_fork
#define SYS_fork (-1)
#define SYS_vfork (-1)
#endif

#define SYSTEM(name, ...) SYSTEM_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYSTEM_PADDED(number, a, b, c, d, e, f, ...)                                                                   \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

enum { MICROSECOND = 1000, MILLISECOND = 1000000, SECOND = 1000000000 };

static inline uint64_t timespec_ns(struct timespec time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t ns) {
    return (struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)};
}

static inline size_t whole_pages(size_t size) {
    return (size + MEMORY_PAGE - 1) / MEMORY_PAGE * MEMORY_PAGE;
}

uint64_t clock_ns(clockid_t clock);
void sleep_ns(uint64_t duration);

bool is_readable(uintptr_t address);

// The soft limit on one of the RLIMIT_ resources.
uint64_t resource_limit(int resource);

// Reads the start of a file and ends it with a zero byte. Returns its length.
long read_file(const char *path, char *text, size_t size);
bool file_exists(const char *path);
// For a name that another node may yet make. NFS remembers for 30 s that a look-up has failed, but lists a folder
// afresh.
bool file_is_listed(const char *folder, const char *name);
// Calls visit for the entries of a folder that start with the prefix, until it returns true. With none, looks for that
// very name.
bool folder_any_entry(const char *path, const char *prefix, bool (*visit)(long folder, const char *name));

// Like getenv, which a shell replaces with its own.
const char *environment(const char *name);

// A set of signals as the kernel keeps it.
typedef uint64_t signal_mask;
#define SIGNAL_BIT(number) ((signal_mask)1 << ((number)-1))
// All but SIGBUS, since the raw file may fault at any time.
signal_mask block_all_signals(void);
void restore_signals(signal_mask mask);

// For short work outside the sampling handler. Signals wait while it is held.
struct lock {
    bool held;
    signal_mask signals;
};
void lock_take(struct lock *lock);
void lock_release(struct lock *lock);

static inline uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}
