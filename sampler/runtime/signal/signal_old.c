// libc's older ways to set a handler or a mask reach the kernel unseen. Here they go through the wrapped ones.
#include "base/interpose.h"
#include "signal/signals.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// As siginterrupt has set them.
static signal_mask interrupting;

static bool is_signal(int number) {
    return number > 0 && number < NSIG;
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags, signal_mask mask) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    action.sa_mask.__val[0] = mask;
    struct sigaction old;
    return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
    if (!signals_are_started() || !is_signal(number) || handler == SIG_ERR)
        return NEXT(signal)(number, handler);
    return set_handler(number, handler, interrupting & SIGNAL_BIT(number) ? 0 : SA_RESTART, SIGNAL_BIT(number));
}

// What signal means under a strict -std=c99.
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
    if (!signals_are_started() || handler == SIG_ERR)
        return NEXT(__sysv_signal)(number, handler);
    return set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER), 0);
}

EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) __THROW __attribute__((alias("signal")));
EXPORT sighandler_t ssignal(int number, sighandler_t handler) __attribute__((alias("signal")));
EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) __attribute__((alias("__sysv_signal")));

EXPORT int siginterrupt(int number, int interrupts) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) != 0)
        return -1;
    interrupting = interrupts ? interrupting | SIGNAL_BIT(number) : interrupting & ~SIGNAL_BIT(number);
    action.sa_flags = interrupts ? action.sa_flags & ~SA_RESTART : action.sa_flags | SA_RESTART;
    return signals_are_started() ? sigaction(number, &action, NULL) : NEXT(siginterrupt)(number, interrupts);
}

EXPORT int sigignore(int number) {
    return set_handler(number, SIG_IGN, 0, 0) == SIG_ERR ? -1 : 0;
}

static int change_one(int how, int number, sigset_t *old) {
    sigset_t set;
    sigemptyset(&set);
    return sigaddset(&set, number) ?: sigprocmask(how, &set, old);
}

EXPORT int sighold(int number) {
    return change_one(SIG_BLOCK, number, NULL);
}

EXPORT int sigrelse(int number) {
    return change_one(SIG_UNBLOCK, number, NULL);
}

EXPORT sighandler_t sigset(int number, sighandler_t handler) {
    struct sigaction old;
    sigset_t mask;
    if (sigaction(number, handler == SIG_HOLD ? NULL : &(struct sigaction){.sa_handler = handler}, &old) != 0 ||
        change_one(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, number, &mask) != 0)
        return SIG_ERR;
    return sigismember(&mask, number) ? SIG_HOLD : old.sa_handler;
}

static int change_first_word(int how, int bits) {
    sigset_t set = {{(unsigned)bits}};
    sigset_t old;
    return sigprocmask(how, &set, &old) ?: (int)old.__val[0];
}

EXPORT int sigblock(int bits) {
    return change_first_word(SIG_BLOCK, bits);
}

EXPORT int sigsetmask(int bits) {
    return change_first_word(SIG_SETMASK, bits);
}
