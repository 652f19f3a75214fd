// Stacks and signal frames on AArch64. frame.S has the routines.
#pragma once

#include <signal.h>
#include <string.h>

#include "base/system.h"
#include "unwind/bare_code.h"

// sigaltstack, which the kernel would refuse to a thread that is on its present alternate stack. Signals must wait.
long replace_alternate_stack(const stack_t *stack);

// Goes to the frame with this context, sets the mask, and runs the handler as the kernel would have.
// It returns to signal_return, which calls signals_after_handler.
_Noreturn void enter_handler(int number, siginfo_t *signal, ucontext_t *context, void *handler, signal_mask mask);
void signal_return(void);

enum { LIBC_ADDS_RESTORER = false };

// From its lowest address up, a frame holds the siginfo, the context, the vector registers that do not fit in that,
// and a frame record. enter_handler uses a pair of words below.
enum { PAIR_SIZE = 16 };

static inline siginfo_t *frame_signal(ucontext_t *context) {
    return (siginfo_t *)context - 1;
}

static inline uintptr_t frame_handler_cfa(const ucontext_t *context) {
    return (uintptr_t)context - sizeof(siginfo_t);
}

static inline char *frame_start(ucontext_t *context) {
    return (char *)frame_handler_cfa(context) - PAIR_SIZE;
}

// Whether the handler that asks was called by the kernel.
#define IS_KERNELS_FRAME(signal, context)                                                                              \
    (frame_signal(context) == (signal) && returns_from_signal((uintptr_t)__builtin_return_address(0)))

// The record that tells of more vector registers than the context has room for, or NULL.
static inline struct extra_context *frame_extra(ucontext_t *context) {
    struct _aarch64_ctx *record = (struct _aarch64_ctx *)context->uc_mcontext.__reserved;
    while (record->magic && record->magic != EXTRA_MAGIC)
        record = (struct _aarch64_ctx *)((char *)record + record->size);
    return record->magic ? (struct extra_context *)record : NULL;
}

// From the context up.
static inline size_t frame_size(ucontext_t *context) {
    const struct extra_context *extra = frame_extra(context);
    size_t size = extra ? extra->datap + extra->size - (uintptr_t)context : 0;
    return ((size > sizeof *context ? size : sizeof *context) + PAIR_SIZE - 1) / PAIR_SIZE * PAIR_SIZE + PAIR_SIZE;
}

// Where the context would be, had the kernel put the frame below this address.
static inline ucontext_t *frame_below(ucontext_t *context, uintptr_t top) {
    return (ucontext_t *)(top / PAIR_SIZE * PAIR_SIZE - frame_size(context));
}

// Whether a frame at the top of a stack is laid out as the kernel does it. Valgrind adds state of its own.
static inline bool frame_is_movable(ucontext_t *context, uintptr_t top) {
    return frame_below(context, top) == context;
}

static inline void frame_copy(ucontext_t *to, ucontext_t *from) {
    memcpy(frame_signal(to), frame_signal(from), sizeof(siginfo_t) + frame_size(from));
    struct extra_context *extra = frame_extra(to);
    if (extra)
        extra->datap += (uintptr_t)to - (uintptr_t)from;
}

static inline uintptr_t context_stack_pointer(const ucontext_t *context) {
    return context->uc_mcontext.sp;
}

// What the system call that was interrupted returns.
static inline long context_result(const ucontext_t *context) {
    return (long)context->uc_mcontext.regs[0];
}

// The padding before the registers, which the kernel neither fills in nor reads.
static inline unsigned long long *context_spare_word(ucontext_t *context) {
    return (unsigned long long *)&context->uc_mcontext - 1;
}
