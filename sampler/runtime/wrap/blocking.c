// The calls of libc that may block, but for those on files and locks, and those that wait for signals.
//
// Arguments are passed on as the machine words that they are, so one shape fits every function.
#include "wrap/blocking.h"
#include "base/words.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "callpath/holder.h"

#define PASS_ON(symbol) ((long (*)(WORDS))NEXT_NAMED(#symbol))(a, b, c, d, e, f)
#define WRAPPER(symbol, shown)                                                                                         \
    static struct wrapped wrapped_##symbol = {.name = #shown};                                                         \
    EXPORT long wrap_##symbol(WORDS) __asm__(#symbol);                                                                 \
    long wrap_##symbol(WORDS)

#define WAIT_IF(may_block, symbol, shown, cause, object)                                                               \
    WRAPPER(symbol, shown) {                                                                                           \
        if (!waits_are_recorded() || !(may_block))                                                                     \
            return PASS_ON(symbol);                                                                                    \
        return WAITING(&wrapped_##symbol, cause, object, PASS_ON(symbol));                                             \
    }

#define WAIT(symbol, cause) WAIT_IF(true, symbol, symbol, XF_CAUSE_##cause, 0)
#define MESSAGE(symbol, shown, flags) WAIT_IF(!(flags & MSG_DONTWAIT), symbol, shown, XF_CAUSE_SOCKET, 0)
#define CHILD(symbol, options) WAIT_IF(!(options & WNOHANG), symbol, symbol, XF_CAUSE_CHILD, 0)
#define CONTROL(symbol) WAIT_IF((int)b == F_SETLKW || (int)b == F_OFD_SETLKW, symbol, fcntl, XF_CAUSE_LOCK, 0)

// Programs make these by the thousand, from stacks of all sorts, and a cache answers most.
#define ON_PATH(symbol, shown)                                                                                         \
    WRAPPER(symbol, shown) {                                                                                           \
        if (!waits_are_recorded())                                                                                     \
            return PASS_ON(symbol);                                                                                    \
        int64_t began = window_clock();                                                                                \
        long result = PASS_ON(symbol);                                                                                 \
        wait_ended(&wrapped_##symbol, XF_CAUSE_FILE, began, NULL, ANCHOR());                                           \
        return result;                                                                                                 \
    }

// clang-format off
WAIT(sleep, SLEEP)
WAIT(usleep, SLEEP)
WAIT(nanosleep, SLEEP)
WAIT(clock_nanosleep, SLEEP)
WAIT(thrd_sleep, SLEEP)
WAIT(pause, SLEEP)

WAIT_IF((int)c != 0, poll, poll, b ? XF_CAUSE_POLL : XF_CAUSE_SLEEP, 0)
WAIT_IF((int)c != 0, __poll_chk, poll, XF_CAUSE_POLL, 0)
WAIT_IF((int)d != 0, epoll_wait, epoll_wait, XF_CAUSE_POLL, 0)
WAIT_IF(true, select, select, (int)a ? XF_CAUSE_POLL : XF_CAUSE_SLEEP, 0)

WAIT(accept, SOCKET)
WAIT(accept4, SOCKET)
WAIT(connect, SOCKET)
WAIT(getaddrinfo, SOCKET)
WAIT(gethostbyname, SOCKET)
MESSAGE(recv, recv, d)
MESSAGE(__recv_chk, recv, e)
MESSAGE(recvfrom, recvfrom, d)
MESSAGE(recvmsg, recvmsg, c)
MESSAGE(recvmmsg, recvmmsg, d)
MESSAGE(send, send, d)
MESSAGE(sendto, sendto, d)
MESSAGE(sendmsg, sendmsg, c)
MESSAGE(sendmmsg, sendmmsg, d)

WAIT(wait, CHILD)
WAIT(pclose, CHILD)
CHILD(waitpid, c)
CHILD(wait3, b)
CHILD(wait4, c)
CHILD(waitid, d)
WAIT(pthread_join, JOIN)
WAIT(pthread_timedjoin_np, JOIN)
WAIT(thrd_join, JOIN)

WAIT(pthread_barrier_wait, BARRIER)
WAIT(semop, CONDITION)
WAIT(semtimedop, CONDITION)
WAIT(msgrcv, PIPE)
WAIT(msgsnd, PIPE)
WAIT(eventfd_read, PIPE)
WAIT(tcdrain, PIPE)

WAIT(flock, LOCK)
WAIT(lockf, LOCK)
WAIT_IF(true, lockf64, lockf, XF_CAUSE_LOCK, 0)
CONTROL(fcntl)
CONTROL(fcntl64)

WAIT(msync, FILE)
WAIT(syncfs, FILE)
WAIT(sync_file_range, FILE)
ON_PATH(access, access)
ON_PATH(opendir, opendir)
ON_PATH(mkdir, mkdir)
ON_PATH(rmdir, rmdir)
ON_PATH(rename, rename)
ON_PATH(remove, remove)
ON_PATH(unlink, unlink)
ON_PATH(unlinkat, unlinkat)
ON_PATH(ftruncate, ftruncate)
ON_PATH(ftruncate64, ftruncate)
ON_PATH(statx, statx)

// A program may probe for a function that its libc lacks, and must not find a wrapper.
#if __GLIBC_PREREQ(2, 31)
WAIT(pthread_clockjoin_np, JOIN)
#endif
#if __GLIBC_PREREQ(2, 33)
ON_PATH(stat, stat)
ON_PATH(stat64, stat)
ON_PATH(lstat, lstat)
ON_PATH(lstat64, lstat)
ON_PATH(fstatat, fstatat)
ON_PATH(fstatat64, fstatat)
#endif
#if __GLIBC_PREREQ(2, 34)
WAIT(mq_receive, PIPE)
WAIT(mq_timedreceive, PIPE)
WAIT(mq_send, PIPE)
WAIT(mq_timedsend, PIPE)
#endif
// clang-format on

bool blocking_begin_system_call(long number, long address, long operation, void *cfa) {
    static struct wrapped futex = {.name = "futex"}, other = {.name = "syscall"};
    if (!waits_are_recorded())
        return false;
    switch (number) {
    case SYS_futex:
        break;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return wait_begin(&other, XF_CAUSE_SLEEP, 0, cfa);
    case SYS_io_getevents:
        return wait_begin(&other, XF_CAUSE_FILE, 0, cfa);
    default:
        return false;
    }
    switch ((int)operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return wait_begin(&futex, XF_CAUSE_FUTEX, (uintptr_t)address, cfa);
    case FUTEX_LOCK_PI:
        return wait_begin(&futex, XF_CAUSE_LOCK, (uintptr_t)address, cfa);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
    case FUTEX_UNLOCK_PI:
        if (queue_of((void *)address)->waiters)
            holder_blame((void *)address, cfa);
    }
    return false;
}
