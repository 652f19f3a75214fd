// A blocked sampling signal would stop the samples, and a fault in the raw file kills a thread that blocks SIGBUS.
// So neither is ever blocked. That the program has blocked SIGBUS decides whether its own fault is fatal, and
// must follow the masks that siglongjmp, setcontext and the return from a handler restore. So the kernel keeps
// it, in the bit of SIGSTKFLT, which Linux never raises. A note says which of the two that bit stands for.
#include "signal/signal_masks.h"

#include <errno.h>

#include "base/interpose.h"
#include "signal/frame.h"
#include "signal/signals.h"

#define SAMPLE SIGNAL_BIT(SAMPLING_SIGNAL)
#define BUS SIGNAL_BIT(SIGBUS)
#define STAND_IN SIGNAL_BIT(SIGSTKFLT)
#define PAIR (BUS | STAND_IN)

static THREAD_LOCAL bool program_blocks_samples;
static THREAD_LOCAL signal_mask stand_in_means = PAIR;
static THREAD_LOCAL const sigset_t *const *waiting_mask; // in the frame of the call that waits

static signal_mask with_pair_told_apart(signal_mask mask) {
    return mask & STAND_IN ? (mask & ~STAND_IN) | stand_in_means : mask;
}

static signal_mask mask_for_kernel(signal_mask mask) {
    if (!(mask & PAIR))
        return mask;
    stand_in_means = mask & PAIR;
    return (mask & ~BUS) | STAND_IN;
}

signal_mask masks_before_handler(ucontext_t *context, signal_mask mask) {
    *context_spare_word(context) = stand_in_means;
    return mask_for_kernel(mask);
}

// The program may have written the mask itself.
static void translate_context(ucontext_t *context) {
    unsigned long *mask = &context->uc_sigmask.__val[0];
    if (*mask & BUS && signals_are_started())
        *mask = mask_for_kernel(with_pair_told_apart(*mask));
}

EXPORT int setcontext(const ucontext_t *context) {
    translate_context((ucontext_t *)context);
    return NEXT(setcontext)(context);
}

EXPORT int swapcontext(ucontext_t *old, const ucontext_t *context) {
    translate_context((ucontext_t *)context);
    return NEXT(swapcontext)(old, context);
}

void masks_after_handler(ucontext_t *context) {
    stand_in_means = *context_spare_word(context) & PAIR ?: PAIR;
    translate_context(context);
}

static signal_mask kernel_mask(void) {
    signal_mask mask = 0;
    SYSTEM(rt_sigprocmask, SIG_BLOCK, 0, &mask, sizeof mask);
    return mask;
}

void signals_admit_samples(void) {
    signal_mask before = kernel_mask();
    signal_mask mask = mask_for_kernel(with_pair_told_apart(before));
    if (mask & SAMPLE && !signals_program_handles(SAMPLING_SIGNAL)) {
        program_blocks_samples = true;
        mask &= ~SAMPLE;
    }
    if (mask != before)
        restore_signals(mask);
}

signal_mask masks_to_inherit(void) {
    return stand_in_means | (program_blocks_samples ? SAMPLE : 0);
}

void masks_inherit(signal_mask inherited_mask) {
    stand_in_means = inherited_mask & PAIR;
    program_blocks_samples = inherited_mask & SAMPLE;
    signal_mask given_up = masks_give_up_samples();
    if (given_up)
        restore_signals(kernel_mask() | given_up);
}

signal_mask masks_give_up_samples(void) {
    if (!program_blocks_samples || !signals_program_handles(SAMPLING_SIGNAL))
        return 0;
    program_blocks_samples = false;
    return SAMPLE;
}

void masks_begin_wait(const sigset_t *const *mask) {
    waiting_mask = *mask ? mask : NULL;
}

void masks_end_wait(void) {
    waiting_mask = NULL;
}

// The context has the mask from before a wait. A handler may have left an earlier wait by a jump.
signal_mask mask_at_signal(const ucontext_t *context) {
    enum { LIBC_FRAMES = 512 };
    bool ends_wait = waiting_mask && context_result(context) == -EINTR &&
                     (uintptr_t)waiting_mask - context_stack_pointer(context) < LIBC_FRAMES;
    return ends_wait ? (*waiting_mask)->__val[0] : with_pair_told_apart(context->uc_sigmask.__val[0]);
}

// The set that has the kernel make the program's change.
static signal_mask translate(int how, signal_mask set) {
    bool names_samples = set & SAMPLE;
    bool blocks = how == SIG_UNBLOCK ? program_blocks_samples && !names_samples
                                     : names_samples || (how == SIG_BLOCK && program_blocks_samples);
    program_blocks_samples = blocks && !signals_program_handles(SAMPLING_SIGNAL);
    if (program_blocks_samples)
        set &= ~SAMPLE;
    signal_mask named = set & PAIR;
    signal_mask other = how != SIG_SETMASK && named && named != PAIR ? PAIR & ~named : 0;
    if (other)
        other &= with_pair_told_apart(kernel_mask());
    if (how != SIG_UNBLOCK)
        return mask_for_kernel(set | other);
    if (other)
        stand_in_means = other;
    return other ? set & ~STAND_IN : named ? set | STAND_IN : set;
}

static int change_mask(int (*next)(int, const sigset_t *, sigset_t *), int how, const sigset_t *set, sigset_t *old) {
    if (!signals_are_started() || (set && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK))
        return next(how, set, old);
    signal_mask hidden = masks_to_inherit();
    sigset_t translated;
    if (set) {
        translated = *set;
        translated.__val[0] = translate(how, set->__val[0]);
    }
    int result = next(how, set ? &translated : NULL, old);
    if (result == 0 && old) {
        signal_mask was = old->__val[0];
        old->__val[0] = (was & ~STAND_IN) | (hidden & (was & STAND_IN ? PAIR | SAMPLE : SAMPLE));
    }
    return result;
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(sigprocmask), how, set, old);
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(pthread_sigmask), how, set, old);
}
