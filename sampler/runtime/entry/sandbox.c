// A program may forbid itself system calls, or the clock, on pain of death. The runtime needs both, in each sample and
// each of the program's signals. So just before that takes effect, it completes the raw file and withdraws for good.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/system.h"
#include "process/bare_fork.h"
#include "process/finish.h"
#include "process/process.h"
#include "wrap/blocking.h"
#include "wrap/io.h"

#ifndef PR_SET_SYSCALL_USER_DISPATCH
#define PR_SET_SYSCALL_USER_DISPATCH 59
#endif

// The runtime can live with a filter that only makes calls fail. Libraries probe with one that is not there.
static bool may_be_fatal(const struct sock_fprog *program) {
    if (!is_readable((uintptr_t)program) || !is_readable((uintptr_t)program->filter))
        return false;
    for (const struct sock_filter *step = program->filter; step < program->filter + program->len; step++)
        if (BPF_CLASS(step->code) == BPF_RET &&
            (BPF_RVAL(step->code) != BPF_K || (int)step->k < (int)SECCOMP_RET_ERRNO))
            return true;
    return false;
}

static void check_prctl(int option, long mode, long filter) {
    if (option == PR_SET_SECCOMP &&
        (mode == SECCOMP_MODE_STRICT || (mode == SECCOMP_MODE_FILTER && may_be_fatal((void *)filter))))
        process_withdraw("filters its own system calls");
    else if (option == PR_SET_SYSCALL_USER_DISPATCH && mode != 0)
        process_withdraw("intercepts its own system calls");
    else if (option == PR_SET_TSC && mode == PR_TSC_SIGSEGV)
        process_withdraw("forbids reading the time-stamp counter");
}

static void check_call(long number, long a, long b, long c) {
    if (number == SYS_prctl)
        check_prctl((int)a, b, c);
    else if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_FILTER)
        check_prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, c);
    else if (number == SYS_seccomp && (int)a == SECCOMP_SET_MODE_STRICT && (int)b == 0)
        check_prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0);
}

// An allocator may make such calls as it starts, when dlsym must not be called yet.
static bool knows_next;

__attribute__((constructor)) static void note_start(void) {
    knows_next = true;
}

static long with_errno(long result) {
    if ((unsigned long)result <= -4096ul)
        return result;
    errno = (int)-result;
    return -1;
}

// Whatever their number, the arguments are passed as those of a function that takes them all.
EXPORT long wrap_syscall(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    check_call(number, a, b, c);
    long child = bare_fork_call(number, a, b, c, d, e);
    if (child != NOT_A_FORK)
        return with_errno(child);
    // A child that shares the stack, or has a new one, must find no frame of the wrapper's to return to.
    if (knows_next && (number == SYS_clone || number == SYS_clone3 || number == SYS_vfork))
        return NEXT(syscall)(number, a, b, c, d, e, f);
    if (knows_next && blocking_begin_system_call(number, a, b, ANCHOR())) {
        long result = NEXT(syscall)(number, a, b, c, d, e, f);
        wait_end();
        return result;
    }
    if (number == SYS_exit_group)
        finish_abruptly((int)a);
    if (!knows_next)
        return with_errno(system_call(number, a, b, c, d, e, f));
    return io_system_call(NEXT(syscall), number, a, b, c, d, e, f);
}

EXPORT int wrap_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
int wrap_prctl(int option, long a, long b, long c, long d) {
    check_prctl(option, a, b);
    return knows_next ? NEXT(prctl)(option, a, b, c, d) : (int)with_errno(SYSTEM(prctl, option, a, b, c, d));
}
