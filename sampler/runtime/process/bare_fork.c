// Their child would go on counting in its parent's raw file, and close the parent's open calls a second time.
#include "process/bare_fork.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/system.h"
#include "process/finish.h"
#include "process/forks.h"
#include "process/thread_create.h"
#include "store/backing.h"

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

// struct clone_args, whose later fields a caller may leave out.
struct clone_request {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls, set_tid, set_tid_size, cgroup;
};

static bool shares_state(uint64_t flags) {
    return (flags & (CLONE_VM | CLONE_SETTLS | CLONE_VFORK)) == CLONE_VM;
}

static long leave_file(void) {
    backing_abandon();
    return 0;
}

// On a new stack, the child returns from libc's syscall to whatever lies on top. That is made a detour.
static uintptr_t with_detour(uintptr_t top) {
    long (**slot)(void) = (long (**)(void))top - 1;
    if (!is_readable((uintptr_t)slot))
        return top;
    *slot = leave_file;
    return (uintptr_t)slot;
}

static long with_new_stack(long number, long a, long b, long c, long d, long e) {
    long child = NEXT(syscall)(number, a, b, c, d, e);
    return child < 0 ? -errno : child;
}

// False for another call, and for one that the kernel will refuse.
static bool read_request(long number, long a, long b, struct clone_request *request) {
    *request = (struct clone_request){0};
    if (number == SYS_clone) {
        request->flags = (uint64_t)a;
        request->stack = (uint64_t)b;
    } else if (number == SYS_clone3 && (size_t)b >= offsetof(struct clone_request, set_tid) &&
               (size_t)b <= sizeof *request && is_readable((uintptr_t)a) && is_readable((uintptr_t)(a + b) - 8)) {
        memcpy(request, (const void *)a, (size_t)b);
    } else {
        return number == SYS_fork && SYS_fork >= 0;
    }
    return true;
}

long bare_fork_call(long number, long a, long b, long c, long d, long e) {
    struct clone_request request;
    if (!read_request(number, a, b, &request))
        return NOT_A_FORK;
    if (shares_state(request.flags))
        thread_share_state();
    if (request.flags & CLONE_VM || (request.stack && HAS_LINK_REGISTER))
        return NOT_A_FORK;
    if (request.stack && number == SYS_clone)
        return with_new_stack(number, a, (long)with_detour(request.stack), c, d, e);
    if (request.stack) {
        request.stack_size = with_detour(request.stack + request.stack_size) - request.stack;
        return with_new_stack(number, (long)&request, b, c, d, e);
    }
    bool is_prepared = prepare(request.flags);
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
    if (routine && shares_state((unsigned)flags))
        thread_share_state();
    if (!routine || flags & CLONE_VM)
        return NEXT(clone)(routine, stack, flags, argument, parent_id, storage, child_id);
    struct start start = {routine, argument, prepare((unsigned)flags)};
    int child = NEXT(clone)(run_copy, stack, flags, &start, parent_id, storage, child_id);
    resume(start.is_prepared, false);
    return child;
}
