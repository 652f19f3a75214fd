// A thread that waits for signals takes them ahead of any handler, blocked or not. So one that waits
// for all of them would hand the runtime's own to the program, which may take it as an order to stop.
#include <sys/signalfd.h>

#include "base/interpose.h"
#include "callpath/wait.h"
#include "signal/signal_masks.h"
#include "signal/signals.h"

// A set of a few signals names each on purpose, and is left as it is.
static const sigset_t *without_samples(const sigset_t *set, sigset_t *copy) {
    enum { FEW_SIGNALS = 16 };
    if (!process_is_measured || __builtin_popcountl(set->__val[0]) <= FEW_SIGNALS)
        return set;
    *copy = *set;
    sigdelset(copy, SAMPLING_SIGNAL);
    return copy;
}

#define RETURN_AFTER_WAIT(function, ...) return WAITING_IN(#function, XF_CAUSE_SLEEP, 0, NEXT(function)(__VA_ARGS__))

EXPORT int sigwait(const sigset_t *set, int *number) {
    sigset_t copy;
    RETURN_AFTER_WAIT(sigwait, without_samples(set, &copy), number);
}

EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *signal) {
    sigset_t copy;
    RETURN_AFTER_WAIT(sigwaitinfo, without_samples(set, &copy), signal);
}

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *signal, const struct timespec *timeout) {
    sigset_t copy;
    RETURN_AFTER_WAIT(sigtimedwait, without_samples(set, &copy), signal, timeout);
}

EXPORT int signalfd(int descriptor, const sigset_t *set, int flags) {
    sigset_t copy;
    return NEXT(signalfd)(descriptor, without_samples(set, &copy), flags);
}

// A handler's mask builds on that of the wait which its signal ends. Arguments are passed on as machine words.
#define WAIT_UNDER_MASK(symbol, shown, cause, mask)                                                                    \
    EXPORT long wrap_##symbol(long a, long b, long c, long d, long e, long f) __asm__(#symbol);                        \
    long wrap_##symbol(long a, long b, long c, long d, long e, long f) {                                               \
        __typeof__(&wrap_##symbol) next = NEXT_NAMED(#symbol);                                                         \
        const sigset_t *set = (const sigset_t *)mask;                                                                  \
        masks_begin_wait(&set);                                                                                        \
        long result = WAITING_IN(#shown, XF_CAUSE_##cause, 0, next(a, b, c, d, e, f));                                 \
        masks_end_wait();                                                                                              \
        return result;                                                                                                 \
    }

WAIT_UNDER_MASK(sigsuspend, sigsuspend, SLEEP, a)
WAIT_UNDER_MASK(ppoll, ppoll, POLL, d)
WAIT_UNDER_MASK(__ppoll_chk, ppoll, POLL, d)
WAIT_UNDER_MASK(epoll_pwait, epoll_pwait, POLL, e)
WAIT_UNDER_MASK(pselect, pselect, POLL, f)
