// Their child would go on counting in its parent's raw file, and close the parent's open calls a second time.
#include "process/bare_fork.h"

#include <sched.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/system.h"
#include "process/finish.h"
#include "process/forks.h"
#include "store/backing.h"

#ifndef SYS_clone3
#define SYS_clone3 435
#endif

// With these, the child lacks the runtime's thread-local variables, or its parent would wait with the locks held.
// Such a child only leaves the file alone.
static bool prepare(uint64_t flags) {
    return !(flags & (CLONE_SETTLS | CLONE_VFORK)) && fork_prepare();
}

static void resume(bool is_prepared, bool is_child) {
    if (is_prepared)
        (is_child ? fork_resume_child : fork_resume_parent)();
    else if (is_child)
        backing_abandon();
}

// glibc has it from 2.34 on. Before that, a program that probes for it finds the wrapper, which must work alone.
EXPORT pid_t wrap_bare_fork(void) __asm__("_Fork");
pid_t wrap_bare_fork(void) {
    pid_t (*next)(void) = NEXT_NAMED("_Fork");
    if (!next)
        return fork();
    bool is_prepared = prepare(0);
    pid_t child = next();
    resume(is_prepared, child == 0);
    return child;
}

// The start of struct clone_args.
struct clone_request {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack;
};

bool call_is_fork(long number, long first, long second) {
    if (number == SYS_clone)
        return !(first & CLONE_VM) && !second;
    if (number != SYS_clone3)
        return number == SYS_fork;
    const struct clone_request *request = (const void *)first;
    return (size_t)second >= sizeof *request && is_readable((uintptr_t)request) &&
           is_readable((uintptr_t)&request->stack) && !(request->flags & CLONE_VM) && !request->stack;
}

long bare_fork_call(long number, long a, long b, long c, long d, long e) {
    bool is_prepared = prepare(number == SYS_clone    ? (uint64_t)a
                               : number == SYS_clone3 ? ((const struct clone_request *)a)->flags
                                                      : 0);
    long child = system_call(number, a, b, c, d, e, 0);
    resume(is_prepared, child == 0);
    return child;
}

struct start {
    int (*routine)(void *);
    void *argument;
    bool is_prepared;
};

static int run_copy(void *state) {
    const struct start start = *(const struct start *)state;
    resume(start.is_prepared, true);
    int status = start.routine(start.argument);
    if (start.is_prepared)
        finish_abruptly(status);
    return status;
}

EXPORT int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...) {
    va_list more;
    va_start(more, argument);
    pid_t *parent_id = va_arg(more, pid_t *);
    void *storage = va_arg(more, void *);
    pid_t *child_id = va_arg(more, pid_t *);
    va_end(more);
    if (!routine || flags & CLONE_VM)
        return NEXT(clone)(routine, stack, flags, argument, parent_id, storage, child_id);
    struct start start = {routine, argument, prepare((unsigned)flags)};
    int child = NEXT(clone)(run_copy, stack, flags, &start, parent_id, storage, child_id);
    resume(start.is_prepared, false);
    return child;
}
