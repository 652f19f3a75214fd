// What the wrappers share. Arguments are passed on as the machine words that they are.
#pragma once

#include <errno.h>
#include <pthread.h>

#include "base/system.h"
#include "base/words.h"
#include "files.h"

#define WRAPPER(symbol)                                                                                                \
    EXPORT long wrap_##symbol(WORDS) __asm__(#symbol);                                                                 \
    long wrap_##symbol(WORDS)

// Finds what libc keeps only for old programs, such as __xstat. What it lacks fails with ENOSYS.
void *next_or_stand_in(const char *symbol);

#define PASS_ON(symbol)                                                                                                \
    ((long (*)(WORDS))({                                                                                               \
        static void *known;                                                                                            \
        known ?: (known = NEXT_NAMED(#symbol) ?: next_or_stand_in(#symbol));                                           \
    }))(a, b, c, d, e, f)

// Evaluates a call on a descriptor while its file holds nothing back.
#define SETTLED(descriptor, call)                                                                                      \
    ({                                                                                                                 \
        struct file *visited = file_of((int)(descriptor));                                                             \
        buffer_enter(visited);                                                                                         \
        __typeof__(call) outcome = call;                                                                               \
        buffer_leave(visited);                                                                                         \
        outcome;                                                                                                       \
    })

// The same for all files: the call takes a path, or another process can tell that it was made.
#define ALL_SETTLED(call)                                                                                              \
    ({                                                                                                                 \
        files_settle(EITHER);                                                                                          \
        __typeof__(call) answer = call;                                                                                \
        files_settle(EITHER);                                                                                          \
        answer;                                                                                                        \
    })

// The descriptor is negative if the call failed. What MPI opens is not buffered, since its ranks share it.
void note_open(int descriptor, const char *path);
extern THREAD_LOCAL int mpi_depth;

extern const struct stream_calls buffered_streams;
