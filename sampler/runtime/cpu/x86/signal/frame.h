// Stacks and signal frames on x86-64. frame.S has the routines.
#pragma once

#include <signal.h>
#include <string.h>

#include "base/system.h"

// sigaltstack, which the kernel would refuse to a thread that is on its present alternate stack. Signals must wait.
long replace_alternate_stack(const stack_t *stack);

// Goes to the frame with this context, sets the mask, and runs the handler as the kernel would have.
// It returns to signal_return, which calls signals_after_handler.
_Noreturn void enter_handler(int number, siginfo_t *signal, ucontext_t *context, void *handler, signal_mask mask);
void signal_return(void);

enum { LIBC_ADDS_RESTORER = true };

// From its lowest address up, a frame holds the return address, the context, the siginfo and the vector registers.
static inline char *frame_start(ucontext_t *context) {
    return (char *)context - sizeof(uintptr_t);
}

static inline uintptr_t frame_handler_cfa(const ucontext_t *context) {
    return (uintptr_t)context;
}

// Whether the handler that asks was called by the kernel.
#define IS_KERNELS_FRAME(signal, context) ((context) == ANCHOR())

static inline siginfo_t *frame_signal(ucontext_t *context) {
    return (siginfo_t *)((char *)&context->uc_sigmask + sizeof(signal_mask));
}

static inline size_t frame_vector_size(const ucontext_t *context) {
    enum { LEGACY_SIZE = 512, SOFTWARE_BYTES = 464 };
    const struct _fpx_sw_bytes *extension = (const void *)((const char *)context->uc_mcontext.fpregs + SOFTWARE_BYTES);
    return extension->magic1 == FP_XSTATE_MAGIC1 ? extension->extended_size : LEGACY_SIZE;
}

// Where the context would be, had the kernel put the frame below this address.
static inline ucontext_t *frame_below(ucontext_t *context, uintptr_t top) {
    enum { ALIGNMENT = 64 };
    uintptr_t vectors = (top - frame_vector_size(context)) / ALIGNMENT * ALIGNMENT;
    return (ucontext_t *)(vectors - ((uintptr_t)context->uc_mcontext.fpregs - (uintptr_t)context));
}

// Whether a frame at the top of a stack is laid out as the kernel does it. Valgrind adds state of its own.
static inline bool frame_is_movable(ucontext_t *context, uintptr_t top) {
    return context->uc_mcontext.fpregs && frame_below(context, top) == context;
}

static inline void frame_copy(ucontext_t *to, ucontext_t *from) {
    size_t distance = (size_t)((char *)from->uc_mcontext.fpregs - (char *)from);
    memcpy(to, from, distance + frame_vector_size(from));
    to->uc_mcontext.fpregs = (fpregset_t)((char *)to + distance);
}

static inline uintptr_t context_stack_pointer(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

// What the system call that was interrupted returns.
static inline long context_result(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_RAX];
}

// The kernel neither fills this in nor reads it.
static inline unsigned long long *context_spare_word(ucontext_t *context) {
    return &context->uc_mcontext.__reserved1[0];
}
