// A thread that waits for signals takes them ahead of any handler, blocked or not. So one that waits
// for all of them would hand the runtime's own to the program, which may take it as an order to stop.
#include <sys/signalfd.h>

#include "interpose.h"
#include "process.h"
#include "signals.h"

// A set of a few signals names each on purpose, and is left as it is.
static const sigset_t *without_samples(const sigset_t *set, sigset_t *copy) {
    enum { FEW_SIGNALS = 16 };
    if (!process_is_measured() || __builtin_popcountl(set->__val[0]) <= FEW_SIGNALS)
        return set;
    *copy = *set;
    sigdelset(copy, SAMPLING_SIGNAL);
    return copy;
}

EXPORT int sigwait(const sigset_t *set, int *number) {
    sigset_t copy;
    return NEXT(sigwait)(without_samples(set, &copy), number);
}

EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *signal) {
    sigset_t copy;
    return NEXT(sigwaitinfo)(without_samples(set, &copy), signal);
}

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *signal, const struct timespec *timeout) {
    sigset_t copy;
    return NEXT(sigtimedwait)(without_samples(set, &copy), signal, timeout);
}

EXPORT int signalfd(int descriptor, const sigset_t *set, int flags) {
    sigset_t copy;
    return NEXT(signalfd)(descriptor, without_samples(set, &copy), flags);
}
