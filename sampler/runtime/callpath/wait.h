// Charging a thread's time off the CPU to the calls in which it waited.
//
//     int result = WAITING_IN("nanosleep", XF_CAUSE_SLEEP, 0, next(request, left));
//
// A routine with no group counts as libc's. None of this changes errno.
#pragma once

#include "callpath/call.h"
#include "thread/thread.h"

extern bool waits_are_wanted; // unlike in monitor mode

static inline bool waits_are_recorded(void) {
    return waits_are_wanted && process_is_measured;
}

// The kernel is not asked about a shorter call, since that takes a fiftieth of this.
enum { BRIEF_WAIT_TICKS = 1 << 16 };

// Not a cause: it stands for XF_CAUSE_FILE, XF_CAUSE_PIPE or XF_CAUSE_SOCKET, whichever the descriptor is.
enum { CAUSE_OF_DESCRIPTOR = XF_CAUSES };

// For a call that may block. The object is the descriptor, or the address of the lock if its holder is to be named,
// or else 0. cfa is the wrapper's. If this returns true, wait_end must follow, unless the call never returns.
bool wait_begin(struct wrapped *routine, unsigned cause, uintptr_t object, void *cfa);
void wait_end(void);

// In the place of wait_end, for a call that may come every few microseconds and sleep each time.
void wait_end_frequent(void);

#define WAITING(routine, cause, object, call)                                                                          \
    ({                                                                                                                 \
        bool is_waiting = wait_begin(routine, cause, (uintptr_t)(object), ANCHOR());                                   \
        __auto_type outcome = call;                                                                                    \
        if (is_waiting)                                                                                                \
            wait_end();                                                                                                \
        outcome;                                                                                                       \
    })

// The same, for one of libc's routines, by its name.
#define WAITING_IN(routine, cause, object, call)                                                                       \
    ({                                                                                                                 \
        static struct wrapped of_libc = {.name = routine};                                                             \
        WAITING(&of_libc, cause, object, call);                                                                        \
    })

// For a call that seldom blocks, and has returned. It began at this time on the window's clock. Unless it slept, this
// costs one reading of the clock. A wait for a lock is recorded even if it spun, with the code that held that, if
// known.
void wait_ended(struct wrapped *routine, enum xf_cause cause, int64_t began, const void *holder, void *cfa);

// Places what no call has claimed at the node of a sample, once the thread's record is up to date.
void waits_sample(struct thread *thread, struct xf_node *node, uintptr_t stack_pointer);

// Ends a wait that the calling thread left by a longjmp, a cancellation or an exit.
void waits_abandon(struct thread *thread);

// As the calling thread or its process ends. What is left lies at its last sample.
void waits_finish(struct thread *thread);

// For holder.c. Finds or adds a node below the root of the thread's samples. NULL when the file is full.
struct xf_node *wait_node(struct thread *thread, enum xf_kind kind, uint64_t key, uint64_t detail);
