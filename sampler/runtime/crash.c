// A signal is not a crash until it ends the process: a program may handle SIGSEGV and go on. So the program's
// handler runs first, and the failure is reported when that exits, raises a signal that kills, or is absent.
// What is reported is the place of the first signal, and not that of the handler's last words.
#include "crash.h"

#include "message.h"
#include "postmortem.h"
#include "process.h"
#include "signals.h"
#include "text.h"

enum { SPARE_STACK_SIZE = 1 << 20 };

static const signal_mask fatal_signals = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) |
                                         SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGTRAP) |
                                         SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGXCPU) |
                                         SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGTERM);

static bool is_enabled;
static struct sigaction program_actions[NSIG];
// The last signal that the program's handler was given.
static THREAD_LOCAL struct failure handled;

// A vfork child shares this memory, but has handlers of its own.
static bool is_watching(void) {
    return is_enabled && SYSTEM(getpid, 0) == store->pid;
}

static bool is_overflow(const siginfo_t *signal, uintptr_t stack_pointer) {
    return signal->si_signo == SIGSEGV && signal->si_code > 0 &&
           (stack_pointer - (uintptr_t)signal->si_addr <= XF_PAGE || !is_readable(stack_pointer));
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

static void die(int number, siginfo_t *signal, ucontext_t *context) {
    NEXT(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    // It arrives as this handler returns, so a core holds the registers of the fault.
    context->uc_sigmask.__val[0] = ~SIGNAL_BIT(number);
    SYSTEM(rt_tgsigqueueinfo, SYSTEM(getpid, 0), SYSTEM(gettid, 0), number, signal);
}

static void handle(int number, siginfo_t *signal, void *context) {
    struct failure failure = {
        .signal = number,
        .code = signal->si_code,
        .address = (uintptr_t)signal->si_addr,
        .handler_cfa = (uintptr_t)__builtin_dwarf_cfa(),
        .handler_return = (uintptr_t)__builtin_return_address(0),
    };
    registers_of_context(failure.registers, context);
    failure.is_overflow = is_overflow(signal, failure.registers[REGISTER_STACK]);
    struct sigaction action = program_actions[number];
    // Without Pat's spare stack there would have been no room to run the handler.
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
        (failure.is_overflow && !(action.sa_flags & SA_ONSTACK))) {
        block_all_signals();
        if (is_watching())
            fail(&failure);
        die(number, signal, context);
        return;
    }
    if (action.sa_flags & SA_RESETHAND)
        program_actions[number].sa_handler = SIG_DFL;
    if (!follows_handled(&failure) || number != SIGABRT)
        handled = failure;
    action.sa_sigaction(number, signal, context);
    // abort goes on to kill the process in a way that no wrapper sees.
    if (number == SIGABRT && signal->si_code == SI_TKILL && signal->si_pid == SYSTEM(getpid, 0) && is_watching() &&
        postmortem_is_in_abort(&failure))
        fail(&failure);
    __asm__ volatile(""); // the frame must stay, so the call above is no tail call
}

static int install(int number, const struct sigaction *wanted) {
    struct sigaction action = *wanted;
    if (wanted->sa_handler != SIG_IGN) {
        action.sa_sigaction = handle;
        action.sa_flags = (action.sa_flags & (int)~SA_RESETHAND) | SA_SIGINFO | (number == SIGSEGV ? SA_ONSTACK : 0);
        sigaddset(&action.sa_mask, SAMPLING_SIGNAL);
    }
    return NEXT(sigaction)(number, &action, NULL);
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
        if (fatal_signals & SIGNAL_BIT(number) && NEXT(sigaction)(number, NULL, &program_actions[number]) == 0)
            install(number, &program_actions[number]);
}

bool crash_watches(int number) {
    return is_enabled && number > 0 && number < NSIG && fatal_signals & SIGNAL_BIT(number) && is_watching();
}

int crash_replace_action(int number, const struct sigaction *action, struct sigaction *old) {
    signal_mask signals = block_all_signals();
    struct sigaction before = program_actions[number];
    int result = action ? install(number, action) : 0;
    if (action && result == 0)
        program_actions[number] = *action;
    if (old)
        *old = before;
    restore_signals(signals);
    return result;
}

void crash_enter_thread(struct thread *thread) {
    stack_t present;
    if (!is_enabled || SYSTEM(sigaltstack, 0, &present) != 0 || !(present.ss_flags & SS_DISABLE))
        return;
    thread->spare_stack = thread->spare_stack ?: map_memory(SPARE_STACK_SIZE);
    stack_t spare = {.ss_sp = thread->spare_stack, .ss_size = SPARE_STACK_SIZE};
    if (spare.ss_sp)
        SYSTEM(sigaltstack, &spare, 0);
}

void crash_leave_thread(struct thread *thread) {
    stack_t present;
    stack_t none = {.ss_flags = SS_DISABLE};
    if (thread->spare_stack && SYSTEM(sigaltstack, 0, &present) == 0 && present.ss_sp == thread->spare_stack)
        SYSTEM(sigaltstack, &none, 0);
}

bool crash_attend(const siginfo_t *signal, const ucontext_t *context) {
    bool is_tick = signal->si_code == SI_TIMER;
    if (!is_enabled || !postmortem_is_wanted(is_tick))
        return false;
    // The first thread stands for the rank.
    if (SYSTEM(gettid, 0) != store->pid) {
        SYSTEM(tgkill, store->pid, store->pid, SAMPLING_SIGNAL);
    } else {
        struct failure none = {0};
        registers_of_context(none.registers, context);
        postmortem_report(&none);
    }
    return !is_tick;
}

void crash_at_exit(void) {
    if (!handled.signal || !is_watching())
        return;
    struct failure here = {0};
    registers_here(here.registers);
    if (follows_handled(&here))
        postmortem_report(&handled);
}

void pat_crash_abort(int code) {
    if (!is_watching())
        return;
    struct failure failure = {.is_abort = true, .code = code};
    registers_here(failure.registers);
    fail(&failure);
}
