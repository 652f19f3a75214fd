// A signal is not a crash until it ends the process: a program may handle SIGSEGV and go on. So the program's
// handler runs first, and the failure is reported when that exits, raises a signal that kills, or is absent.
// What is reported is the place of the first signal, and not that of the handler's last words.
#include "signal/crash.h"

#include "base/own_stack.h"
#include "base/text.h"
#include "signal/frame.h"
#include "signal/postmortem.h"
#include "signal/signals.h"
#include "store/message.h"

static const signal_mask fatal_signals = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) |
                                         SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGTRAP) |
                                         SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGXCPU) |
                                         SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGTERM);

static bool is_enabled;
// The last signal that the program's handler was given.
static THREAD_LOCAL struct failure handled;

// A vfork child shares this memory, but has handlers of its own.
static bool is_watching(void) {
    return is_enabled && store_is_own();
}

static bool is_overflow(const siginfo_t *signal, uintptr_t stack_pointer) {
    return signal->si_signo == SIGSEGV && signal->si_code > 0 &&
           (stack_pointer - (uintptr_t)signal->si_addr <= MEMORY_PAGE || !is_readable(stack_pointer));
}

// Whether a failure is only the handler's way of passing on the signal that it was given.
static bool follows_handled(const struct failure *failure) {
    if (!handled.signal)
        return false;
    // A signal that a handler raises is blocked until it returns.
    return (failure->registers[REGISTER_PC] == handled.registers[REGISTER_PC] &&
            failure->registers[REGISTER_STACK] == handled.registers[REGISTER_STACK]) ||
           postmortem_is_inside(failure, &handled);
}

static void fail(const struct failure *failure) {
    postmortem_report(follows_handled(failure) ? &handled : failure);
}

static bool watches(int number) {
    return is_enabled && fatal_signals & SIGNAL_BIT(number) && is_watching();
}

static struct failure failure_of(const siginfo_t *signal, const ucontext_t *context) {
    struct failure failure = {
        .signal = signal->si_signo,
        .code = signal->si_code,
        .address = (uintptr_t)signal->si_addr,
        .handler_cfa = frame_handler_cfa(context),
        .handler_return = (uintptr_t)signal_return,
    };
    registers_of_context(failure.registers, context);
    failure.is_overflow = is_overflow(signal, failure.registers[REGISTER_STACK]);
    return failure;
}

void crash_fail(const siginfo_t *signal, const ucontext_t *context) {
    struct failure failure = failure_of(signal, context);
    if (watches(failure.signal))
        fail(&failure);
}

void crash_before_handler(const siginfo_t *signal, const ucontext_t *context) {
    if (!watches(signal->si_signo))
        return;
    struct failure failure = failure_of(signal, context);
    if (failure.signal != SIGABRT || !follows_handled(&failure))
        handled = failure;
}

// abort goes on to kill the process in a way that no wrapper sees.
static void fail_if_in_abort(void *context) {
    struct failure failure = failure_of(frame_signal(context), context);
    if (postmortem_is_in_abort(&failure))
        fail(&failure);
}

void crash_after_handler(ucontext_t *context) {
    const siginfo_t *signal = frame_signal(context);
    if (signal->si_signo == SIGABRT && signal->si_code == SI_TKILL && is_watching() &&
        signal->si_pid == SYSTEM(getpid, 0))
        on_own_stack(fail_if_in_abort, context);
}

void crash_start(void) {
    const char *setting = environment("ATP_ENABLED");
    if (!setting || !*setting || text_equal(setting, "0"))
        return;
    if (!text_equal(setting, "1")) {
        if (store->pe == 0 && process_is_first())
            warn("ATP_ENABLED=%s is ignored; give 1 or 0", setting);
        return;
    }
    is_enabled = postmortem_start();
    for (int number = 1; is_enabled && number < NSIG; number++)
        if (fatal_signals & SIGNAL_BIT(number))
            signals_watch(number);
}

bool crash_attend(const siginfo_t *signal, const ucontext_t *context) {
    bool is_tick = signal->si_code == SI_TIMER;
    if (!is_enabled || !postmortem_is_wanted(is_tick))
        return false;
    // The first thread stands for the rank.
    long pid = SYSTEM(getpid, 0);
    if (SYSTEM(gettid, 0) != pid) {
        SYSTEM(tgkill, pid, pid, SAMPLING_SIGNAL);
    } else {
        struct failure none = {0};
        registers_of_context(none.registers, context);
        postmortem_report(&none);
    }
    return !is_tick;
}

static void report_if_handling(void *here) {
    if (follows_handled(here))
        postmortem_report(&handled);
}

void crash_at_exit(void) {
    if (!handled.signal || !is_watching())
        return;
    struct failure here = {0};
    registers_here(here.registers);
    on_own_stack(report_if_handling, &here);
}

void pat_crash_abort(int code) {
    if (!is_watching())
        return;
    struct failure failure = {.is_abort = true, .code = code};
    registers_here(failure.registers);
    fail(&failure);
}
