// Programs reset every handler, and set their own for the signals that the runtime needs. So the kernel is given the
// runtime's handler, and the program's actions are kept here. Every handler of the program's is entered from it, since
// each must find its own stack, mask and context, and the kernel has the runtime's. No frame of the runtime's remains
// below such a handler, which may thus jump away or switch contexts.
#include "signal/signals.h"

#include <errno.h>
#include <string.h>

#include "base/interpose.h"
#include "base/own_stack.h"
#include "job/kept_code.h"
#include "sample/brief.h"
#include "sample/overflow.h"
#include "signal/crash.h"
#include "signal/frame.h"
#include "signal/signal_masks.h"
#include "signal/signal_stack.h"
#include "store/backing.h"
#include "unwind/python.h"
#include "wrap/buffers.h"

enum { HAS_RESTORER = 0x04000000 };

struct action {
    union {
        sighandler_t plain;
        void (*with_details)(int, siginfo_t *, void *);
    } handler;
    signal_mask mask;
    int flags;
    bool is_of_go;
};

static bool is_started;
static bool is_stopped;
static bool parks_threads;
static signal_mask watched = SIGNAL_BIT(SAMPLING_SIGNAL) | SIGNAL_BIT(SIGBUS);
static struct action actions[NSIG];

static bool is_handler(sighandler_t handler) {
    return handler != SIG_DFL && handler != SIG_IGN;
}

bool signals_program_handles(int number) {
    return is_handler(actions[number].handler.plain);
}

// An ignored signal must stay so through exec, but the runtime cannot do without these two.
static bool is_intercepted(int number, const struct action *action) {
    if (is_stopped)
        return false;
    bool is_needed = number == SAMPLING_SIGNAL || number == SIGBUS;
    return is_needed || is_handler(action->handler.plain) ||
           (watched & SIGNAL_BIT(number) && action->handler.plain != SIG_IGN);
}

static bool comes_on_own_stack(int number, const struct action *action) {
    return watched & SIGNAL_BIT(number) || action->flags & SA_ONSTACK;
}

static void handle(int number, siginfo_t *signal, void *context);

static int install(int number, const struct action *wanted) {
    struct sigaction action = {.sa_handler = wanted->handler.plain, .sa_flags = wanted->flags & ~HAS_RESTORER};
    action.sa_mask.__val[0] = wanted->mask;
    if (is_intercepted(number, wanted)) {
        action.sa_sigaction = handle;
        action.sa_flags = (action.sa_flags & (int)~SA_RESETHAND) | SA_SIGINFO;
        action.sa_flags |= is_handler(wanted->handler.plain) ? 0 : SA_RESTART;
        if (comes_on_own_stack(number, wanted)) {
            action.sa_flags |= SA_ONSTACK;
            // Unlike sigfillset, this holds back cancellation too, which would end a thread halfway through a sample.
            action.sa_mask.__val[0] = ~(signal_mask)0;
        }
    }
    return NEXT(sigaction)(number, &action, NULL);
}

// A vfork child shares this memory, but has handlers of its own.
static void reset(int number) {
    if (store_is_own()) {
        actions[number].handler.plain = SIG_DFL;
        install(number, &actions[number]);
    } else {
        NEXT(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
}

static void send_to_thread(int number, const siginfo_t *signal) {
    SYSTEM(rt_tgsigqueueinfo, SYSTEM(getpid, 0), SYSTEM(gettid, 0), number, signal);
}

struct delivery {
    int number;
    siginfo_t *signal;
    ucontext_t *context;
    bool is_from_kernel; // and not passed on by another handler
    struct action action;
    signal_mask mask;     // for the program's handler
    ucontext_t *to_enter; // its context, if it is to run
};

static bool is_fault(const struct delivery *delivery) {
    int code = delivery->signal->si_code;
    return delivery->number == SIGBUS && code > 0 && code != BUS_MCEERR_AO;
}

static void die(const struct delivery *delivery) {
    // The first process of a container is spared a signal that is merely sent.
    if (delivery->signal->si_code <= 0 && SYSTEM(getpid, 0) == 1)
        return;
    if (pat_buffers)
        pat_buffers->end(true);
    crash_fail(delivery->signal, delivery->context);
    NEXT(sigaction)(delivery->number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    // It arrives as this handler returns, so a core holds the registers of the fault.
    delivery->context->uc_sigmask.__val[0] = ~SIGNAL_BIT(delivery->number);
    restore_signals(~(signal_mask)0);
    send_to_thread(delivery->number, delivery->signal);
}

// A SIGBUS that was sent to a thread that blocks it must wait, or go to another thread.
static void put_off(const struct delivery *delivery) {
    delivery->context->uc_sigmask.__val[0] |= SIGNAL_BIT(SIGBUS);
    restore_signals(~(signal_mask)0);
    if (delivery->signal->si_code == SI_TKILL)
        send_to_thread(SIGBUS, delivery->signal);
    else if (SYSTEM(rt_sigqueueinfo, SYSTEM(getpid, 0), SIGBUS, delivery->signal) < 0)
        SYSTEM(kill, SYSTEM(getpid, 0), SIGBUS);
}

// Whether it was the runtime's own.
static bool attend(const struct delivery *delivery) {
    bool is_bad_read = is_fault(delivery) || (delivery->number == SIGSEGV && delivery->signal->si_code > 0);
    if (is_bad_read && python_reader && python_reader->survive_fault(delivery->context))
        return true;
    if (delivery->number != SAMPLING_SIGNAL)
        return is_fault(delivery) && backing_fix(delivery->signal->si_addr);
    while (parks_threads)
        sleep_ns(SECOND);
    const siginfo_t *signal = delivery->signal;
    overflow_enter(signal, delivery->context);
    kept_code_check_if_due();
    bool is_own = overflow_sent(signal) || crash_attend(signal, delivery->context) ||
                  brief_handle(signal, delivery->context) || sampling_handle(signal, delivery->context);
    overflow_leave();
    return is_own;
}

static void pass_on(struct delivery *delivery) {
    int number = delivery->number;
    const struct action *action = &delivery->action;
    ucontext_t *context = delivery->context;
    if (delivery->is_from_kernel && !action->is_of_go)
        context = signal_stack_move_frame(context, action->flags & SA_ONSTACK);
    if (!context) { // the kernel's answer to a frame that does not fit
        if (number == SIGSEGV)
            die(delivery);
        else
            send_to_thread(SIGSEGV, &(siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL});
        return;
    }
    if (action->flags & SA_RESETHAND)
        reset(number);
    if (delivery->is_from_kernel)
        crash_before_handler(delivery->signal, context);
    delivery->to_enter = context;
}

// A handler of the program's must not find a file's buffer half changed, so the signal comes again after that.
static bool waits_for_buffers(struct delivery *delivery) {
    int number = delivery->number;
    const signal_mask of_memory = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS);
    const signal_mask of_code = SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS);
    if (!delivery->is_from_kernel)
        return false;
    if (delivery->signal->si_code > 0 && SIGNAL_BIT(number) & (of_memory | of_code)) {
        sighandler_t handler = SIGNAL_BIT(number) & of_memory ? pat_buffers->fault_handler() : NULL;
        if (handler)
            delivery->action = (struct action){.handler.plain = handler, .flags = SA_NODEFER};
        return false;
    }
    if (!pat_buffers->puts_off(number)) {
        if (number == SIGABRT) // if its handler returns, abort kills in a way that is not seen
            pat_buffers->end(true);
        return false;
    }
    delivery->context->uc_sigmask.__val[0] |= SIGNAL_BIT(number);
    restore_signals(~(signal_mask)0);
    send_to_thread(number, delivery->signal);
    return true;
}

static void decide(void *argument) {
    struct delivery *delivery = argument;
    int number = delivery->number;
    const struct action *action = &delivery->action;
    if (attend(delivery) || (pat_buffers && waits_for_buffers(delivery)))
        return;
    signal_mask blocked = mask_at_signal(delivery->context);
    bool is_blocked = number == SIGBUS && blocked & SIGNAL_BIT(SIGBUS) && delivery->is_from_kernel;
    if (is_blocked) {
        (is_fault(delivery) ? die : put_off)(delivery);
    } else if (is_handler(action->handler.plain)) {
        blocked |= action->mask | (action->flags & SA_NODEFER ? 0 : SIGNAL_BIT(number));
        // Otherwise the kernel has worked out the rest, as it does for any handler.
        signal_mask known = comes_on_own_stack(number, action) ? ~(signal_mask)0 : SIGNAL_BIT(SIGSTKFLT);
        delivery->mask = (delivery->mask & ~known) | (blocked & (known | SIGNAL_BIT(SIGBUS)));
        pass_on(delivery);
    } else if (!is_intercepted(number, action)) { // another thread has just changed it
        install(number, action);
        send_to_thread(number, delivery->signal);
    } else if (number != SAMPLING_SIGNAL && (action->handler.plain == SIG_DFL || is_fault(delivery))) {
        die(delivery);
    }
}

// A handler that was set behind the runtime's back may call this one, and may give it only the number.
__attribute__((no_sanitize_address)) static void handle(int number, siginfo_t *signal, void *context) {
    signal_mask mask = block_all_signals();
    struct delivery delivery = {number,          signal, context, IS_KERNELS_FRAME(signal, context),
                                actions[number], mask,   NULL};
    if (delivery.is_from_kernel ||
        (is_readable((uintptr_t)signal) && signal->si_signo == number && is_readable((uintptr_t)context)))
        on_own_stack_in_handler(decide, &delivery);
    else if (is_handler(delivery.action.handler.plain))
        delivery.to_enter = context ?: (void *)&delivery;
    if (delivery.is_from_kernel && delivery.to_enter)
        enter_handler(number, frame_signal(delivery.to_enter), delivery.to_enter, delivery.action.handler.plain,
                      masks_before_handler(delivery.to_enter, delivery.mask));
    if (delivery.is_from_kernel)
        return;
    restore_signals(mask);
    if (delivery.to_enter)
        delivery.action.handler.with_details(number, signal, context);
}

void signals_after_handler(ucontext_t *context) {
    crash_after_handler(context);
    masks_after_handler(context);
    signal_stack_before_return(context);
}

// Go asks the kernel itself for the alternate stack, takes the runtime's, and must have its handler run there.
static bool is_of_go(const struct sigaction *action) {
    static const char mark[16] = "\xff Go buildinf:";
    static sighandler_t latest;
    static bool latest_is_of_go;
    const int flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    if ((action->sa_flags & flags) != flags || !sigismember(&action->sa_mask, SIGSYS))
        return false;
    if (action->sa_handler == latest)
        return latest_is_of_go;
    const struct module *module = module_at((uintptr_t)action->sa_handler);
    bool is_found = false;
    for (unsigned i = 0; module && i < module->info.dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->info.dlpi_phdr[i];
        uintptr_t start = module->info.dlpi_addr + segment->p_vaddr;
        uintptr_t end = segment->p_type == PT_LOAD && segment->p_flags & PF_W ? start + segment->p_filesz : 0;
        for (uintptr_t at = start / sizeof mark * sizeof mark; !is_found && at + sizeof mark <= end; at += sizeof mark)
            is_found = *(const char *)at == mark[0] && memcmp((const void *)at, mark, strlen(mark)) == 0;
    }
    latest_is_of_go = is_found;
    latest = action->sa_handler;
    return is_found;
}

static struct action action_of(const struct sigaction *action) {
    signal_mask mask = action->sa_mask.__val[0] & ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP));
    return (struct action){{action->sa_handler}, mask, action->sa_flags, is_of_go(action)};
}

// What was set before the runtime started, as by a sanitizer. libc refuses to tell of its own signals.
static void adopt(int number) {
    struct sigaction present;
    if (NEXT(sigaction)(number, NULL, &present) != 0)
        return;
    if (present.sa_sigaction != handle)
        actions[number] = action_of(&present);
    if (is_intercepted(number, &actions[number]))
        install(number, &actions[number]);
}

void signals_start(void) {
    if (is_started || is_stopped)
        return;
    int saved_errno = errno;
    for (int number = 1; number < NSIG; number++)
        adopt(number);
    errno = saved_errno;
    is_started = true;
}

void signals_stop(void) {
    if (!is_started)
        return;
    int saved_errno = errno;
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    block_all_signals();
    is_stopped = true;
    is_started = false;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction present;
        if (NEXT(sigaction)(number, NULL, &present) == 0 && present.sa_sigaction == handle)
            install(number, &actions[number]);
    }
    restore_signals(mask.__val[0]);
    errno = saved_errno;
}

bool signals_are_started(void) {
    return is_started;
}

void signals_watch(int number) {
    watched |= SIGNAL_BIT(number);
    adopt(number);
}

void signals_park_threads(void) {
    parks_threads = true;
}

static int replace(int number, const struct sigaction *action) {
    if (!store_is_own())
        return NEXT(sigaction)(number, action, NULL);
    struct action before = actions[number];
    if (action->sa_sigaction != handle)
        actions[number] = action_of(action);
    actions[number].flags |= LIBC_ADDS_RESTORER ? HAS_RESTORER : 0;
    int result = install(number, &actions[number]);
    if (result != 0)
        actions[number] = before;
    return result;
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (!is_started || number < 1 || number >= NSIG)
        return NEXT(sigaction)(number, action, old);
    struct sigaction before;
    signal_mask signals = block_all_signals();
    int result = NEXT(sigaction)(number, NULL, &before);
    if (result == 0 && before.sa_sigaction == handle) {
        before.sa_handler = actions[number].handler.plain;
        before.sa_mask.__val[0] = actions[number].mask;
        before.sa_flags = actions[number].flags;
        before.sa_restorer = before.sa_flags & HAS_RESTORER ? before.sa_restorer : NULL;
    }
    if (result == 0 && action)
        result = replace(number, action);
    if (result == 0 && old)
        *old = before;
    restore_signals(signals | masks_give_up_samples());
    return result;
}
