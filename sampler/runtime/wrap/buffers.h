// What the runtime and libpat-iobuf.so need of each other. That library stands in front of the runtime, which thus
// counts the calls that reach the kernel.
#pragma once

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/interpose.h"

// The entries of glibc's table through which a stream reaches its file, in their order there.
struct stream_calls {
    ssize_t (*read)(FILE *, void *, ssize_t);
    ssize_t (*write)(FILE *, const void *, ssize_t);
    off_t (*seek)(FILE *, off_t, int);
    int (*close)(FILE *);
    int (*stat)(FILE *, void *);
};

struct buffers {
    struct stream_calls streams;
    // Whether the thread is at work on a buffer. If so, it will unblock the signal when it is done.
    bool (*puts_off)(int number);
    // A handler for a fault in the program's memory, if the thread is copying to or from a buffer.
    sighandler_t (*fault_handler)(void);
    // Called as an MPI call begins, with 1, and as it ends, with -1.
    void (*around_mpi)(int step);
    // Flushes, and buffers no more.
    void (*end)(bool is_in_handler);
};

struct buffer_services {
    struct stream_calls streams; // those that were replaced
    __attribute__((format(printf, 1, 2))) void (*say)(const char *pattern, ...);
    __attribute__((format(printf, 1, 2))) void (*warn)(const char *pattern, ...);
    bool speaks; // for the whole job
};

// NULL in most runs.
extern EXPORT const struct buffers *pat_buffers;

// False where the runtime does not see the process's signals and streams, so that nothing may be buffered.
EXPORT bool pat_buffers_start(const struct buffers *buffers, struct buffer_services *services);
