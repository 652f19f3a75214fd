// _Fork and clone run no fork handler, so their child is not measured. It must not count in its parent's raw file.
#include <sched.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/system.h"
#include "store/backing.h"

// glibc has it from 2.34 on. Before that, a program that probes for it finds the wrapper, which must work alone.
EXPORT pid_t wrap_bare_fork(void) __asm__("_Fork");
pid_t wrap_bare_fork(void) {
    pid_t (*next)(void) = NEXT_NAMED("_Fork");
    if (!next)
        return fork();
    signal_mask signals = block_all_signals();
    pid_t child = next();
    if (child == 0)
        backing_abandon();
    restore_signals(signals);
    return child;
}

struct start {
    int (*routine)(void *);
    void *argument;
};

static int run_clone(void *state) {
    const struct start *start = state;
    backing_abandon();
    return start->routine(start->argument);
}

EXPORT int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...) {
    va_list more;
    va_start(more, argument);
    pid_t *parent_id = va_arg(more, pid_t *);
    void *storage = va_arg(more, void *);
    pid_t *child_id = va_arg(more, pid_t *);
    va_end(more);
    struct start start = {routine, argument};
    bool is_copy = routine && !(flags & CLONE_VM);
    return NEXT(clone)(is_copy ? run_clone : routine, stack, flags, is_copy ? &start : argument, parent_id, storage,
                       child_id);
}
