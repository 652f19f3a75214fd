// Programs reset every handler, block every signal, and run handlers on tiny stacks. The
// functions that do so are wrapped, so that sampling goes on and the program sees what it set.
#include "signals.h"

#include <errno.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "crash.h"
#include "interpose.h"
#include "process.h"
#include "sample.h"

enum { AT_SIGNAL_FRAME_SIZE = 51, HANDLER_STACK_NEED = 8192 };

static bool is_started;
static bool parks_threads;
static bool avoids_alternate_stacks;
static struct sigaction program_action;
// The program's handlers whose masks were given the signal.
static signal_mask shielded_handlers;
static THREAD_LOCAL bool program_blocks_signal;

static bool program_handles_signal(void) {
    return program_action.sa_handler != SIG_DFL && program_action.sa_handler != SIG_IGN;
}

static void pass_to_program(int number, siginfo_t *signal, ucontext_t *context) {
    struct sigaction action = program_action;
    if (action.sa_flags & SA_RESETHAND)
        program_action.sa_handler = SIG_DFL;
    signal_mask itself = action.sa_flags & SA_NODEFER ? 0 : SIGNAL_BIT(number);
    restore_signals(context->uc_sigmask.__val[0] | action.sa_mask.__val[0] | itself);
    action.sa_sigaction(number, signal, context);
}

static void handle(int number, siginfo_t *signal, void *context) {
    while (parks_threads)
        sleep_ns(SECOND);
    if (crash_attend(signal, context))
        return;
    if (!sampling_handle(signal, context) && program_handles_signal())
        pass_to_program(number, signal, context);
}

// Go's goroutines have no room for a handler, so an alternate stack is used where there is one.
static void install(void) {
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO};
    action.sa_flags |= avoids_alternate_stacks ? 0 : SA_ONSTACK;
    action.sa_flags |= program_handles_signal() ? program_action.sa_flags & SA_RESTART : SA_RESTART;
    // Unlike sigfillset, this holds back cancellation too, which would end a thread halfway through a sample.
    action.sa_mask.__val[0] = ~(signal_mask)0;
    NEXT(sigaction)(SAMPLING_SIGNAL, &action, NULL);
}

void signals_start(void) {
    NEXT(sigaction)(SAMPLING_SIGNAL, NULL, &program_action);
    install();
    is_started = true;
}

static signal_mask change_sampling_signal(int how) {
    signal_mask signal = SIGNAL_BIT(SAMPLING_SIGNAL);
    signal_mask before = 0;
    SYSTEM(rt_sigprocmask, how, &signal, &before, sizeof signal);
    return before;
}

void signals_admit_samples(void) {
    if (!program_handles_signal() && change_sampling_signal(SIG_UNBLOCK) & SIGNAL_BIT(SAMPLING_SIGNAL))
        program_blocks_signal = true;
}

signal_mask signals_lend_mask(void) {
    signal_mask signal = program_blocks_signal ? SIGNAL_BIT(SAMPLING_SIGNAL) : 0;
    signal_mask before = 0;
    SYSTEM(rt_sigprocmask, SIG_BLOCK, &signal, &before, sizeof signal);
    return before;
}

void signals_park_threads(void) {
    parks_threads = true;
}

static void replace_program_action(const struct sigaction *action, struct sigaction *old) {
    signal_mask signals = block_all_signals();
    struct sigaction before = program_action;
    // A vfork child shares this memory, but has handlers of its own.
    if (action && process_is_measured() && SYSTEM(getpid, 0) != store->pid) {
        NEXT(sigaction)(SAMPLING_SIGNAL, action, NULL);
    } else if (action) {
        program_action = *action;
        install();
    }
    if (old)
        *old = before;
    // Now that the signal means something to the program, its wish to block it counts.
    if (program_handles_signal() && program_blocks_signal) {
        program_blocks_signal = false;
        signals |= SIGNAL_BIT(SAMPLING_SIGNAL);
    }
    restore_signals(signals);
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (!is_started || number < 1 || number >= NSIG)
        return NEXT(sigaction)(number, action, old);
    if (number == SAMPLING_SIGNAL) {
        replace_program_action(action, old);
        return 0;
    }
    if (crash_watches(number))
        return crash_replace_action(number, action, old);
    // A sample on top of a handler could overflow its alternate stack.
    struct sigaction shielded;
    bool shields = action && action->sa_flags & SA_ONSTACK && !sigismember(&action->sa_mask, SAMPLING_SIGNAL);
    if (shields) {
        shielded = *action;
        sigaddset(&shielded.sa_mask, SAMPLING_SIGNAL);
    }
    if (NEXT(sigaction)(number, shields ? &shielded : action, old) != 0)
        return -1;
    if (old && shielded_handlers & SIGNAL_BIT(number))
        sigdelset(&old->sa_mask, SAMPLING_SIGNAL);
    if (action)
        shielded_handlers = (shielded_handlers & ~SIGNAL_BIT(number)) | (shields ? SIGNAL_BIT(number) : 0);
    return 0;
}

static sighandler_t set_handler(sighandler_t (*next)(int, sighandler_t), int number, sighandler_t handler, int flags) {
    if (!is_started || (number != SAMPLING_SIGNAL && !crash_watches(number)))
        return next(number, handler);
    struct sigaction old;
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, &old);
    return old.sa_handler;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
    return set_handler(NEXT(signal), number, handler, SA_RESTART);
}

// What signal means under a strict -std=c99.
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return set_handler(NEXT(__sysv_signal), number, handler, (int)(SA_RESETHAND | SA_NODEFER));
}

EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) __THROW __attribute__((alias("signal")));
EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) __attribute__((alias("__sysv_signal")));

static int change_mask(int (*next)(int, const sigset_t *, sigset_t *), int how, const sigset_t *set, sigset_t *old) {
    if (!is_started)
        return next(how, set, old);
    bool blocked = program_blocks_signal;
    bool blocks = blocked;
    sigset_t admitted;
    if (set) {
        bool is_named = sigismember(set, SAMPLING_SIGNAL);
        blocks = how == SIG_UNBLOCK ? blocked && !is_named : is_named || (how == SIG_BLOCK && blocked);
        blocks = blocks && !program_handles_signal();
    }
    if (set && blocks) {
        admitted = *set;
        sigdelset(&admitted, SAMPLING_SIGNAL);
        set = &admitted;
    }
    int result = next(how, set, old);
    if (result == 0)
        program_blocks_signal = blocks;
    if (result == 0 && old && blocked)
        sigaddset(old, SAMPLING_SIGNAL);
    return result;
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(sigprocmask), how, set, old);
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(pthread_sigmask), how, set, old);
}

size_t signals_stack_need(void) {
    int saved_errno = errno;
    size_t need = (getauxval(AT_SIGNAL_FRAME_SIZE) ?: XF_PAGE) + HANDLER_STACK_NEED;
    errno = saved_errno;
    return need;
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
    if (stack && !(stack->ss_flags & SS_DISABLE) && stack->ss_size < signals_stack_need()) {
        avoids_alternate_stacks = true;
        if (is_started)
            install();
    }
    return NEXT(sigaltstack)(stack, old);
}
