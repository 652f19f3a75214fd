// A signal's frame takes 3 to 12 KiB, which a coroutine's stack may not have, and nothing guards the memory below that.
// Only an alternate stack keeps the frame off it, and the kernel knows one for each thread. That one is the runtime's.
// The program's is kept here, and the frame of a signal that the program handles is moved to where it belongs.
#include "signal/signal_stack.h"

#include <setjmp.h>

#include "base/interpose.h"
#include "base/own_stack.h"
#include "signal/frame.h"
#include "store/store.h"
#include "thread/alternate_stack.h"

static const stack_t no_stack = {.ss_flags = SS_DISABLE};

static bool is_own(stack_t stack) {
    return own_stack.ss_sp && stack.ss_sp == own_stack.ss_sp;
}

// Takes what the kernel has for the program's, and puts the runtime's in its place.
static void take_over(void) {
    program_stack = kernel_stack();
    program_stack.ss_flags &= ~SS_ONSTACK;
    replace_alternate_stack(&own_stack);
}

void signal_stack_enter(void *memory) {
    signal_mask signals = block_all_signals();
    own_stack_use(memory);
    take_over();
    restore_signals(signals);
}

void signal_stack_leave(void) {
    if (is_own(kernel_stack()))
        replace_alternate_stack(&program_stack);
    own_stack_use(NULL);
}

// The kernel is lent the program's stack for the call, so that it gives the answers and the errors.
EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
    if (!own_stack.ss_sp || stack_holds(own_stack, (uintptr_t)__builtin_frame_address(0)))
        return NEXT(sigaltstack)(stack, old);
    signal_mask signals = block_all_signals();
    bool is_lent = is_own(kernel_stack()) && SYSTEM(sigaltstack, &program_stack, 0) == 0;
    int result = NEXT(sigaltstack)(stack, old);
    if ((is_lent || stack) && store_is_own())
        take_over();
    restore_signals(signals);
    return result;
}

// _FORTIFY_SOURCE allows a jump to a lower address only from an alternate stack, and asks the kernel about that.
EXPORT _Noreturn void wrap_checked_jump(sigjmp_buf place, int value) __asm__("__longjmp_chk");
void wrap_checked_jump(sigjmp_buf place, int value) {
    bool is_on_alternate = stack_is_current(program_stack, (uintptr_t)__builtin_frame_address(0));
    (is_on_alternate ? NEXT(siglongjmp) : (__typeof__(&siglongjmp))NEXT_NAMED("__longjmp_chk"))(place, value);
    __builtin_unreachable();
}

ucontext_t *signal_stack_move_frame(ucontext_t *context, bool wants_alternate) {
    uintptr_t pointer = context_stack_pointer(context);
    bool is_hidden = is_own(context->uc_stack);
    stack_t alternate = is_hidden ? program_stack : context->uc_stack;
    // With no alternate stack the frame is in its place.
    if (!stack_is_enabled(context->uc_stack) || stack_holds(context->uc_stack, pointer))
        return context;
    bool is_nested = stack_is_current(alternate, pointer);
    bool switches = wants_alternate && stack_is_enabled(alternate) && !is_nested;
    ucontext_t *moved = context;
    if (stack_holds(context->uc_stack, (uintptr_t)context) && (is_hidden || !switches)) {
        if (!frame_is_movable(context, (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size))
            return context;
        moved = frame_below(context, switches ? (uintptr_t)alternate.ss_sp + alternate.ss_size : pointer - RED_ZONE);
        uintptr_t start = (uintptr_t)frame_start(moved);
        if (((switches || is_nested) && !stack_holds(alternate, start)) || !is_readable(start))
            return NULL;
        frame_copy(moved, context);
    }
    moved->uc_stack = alternate;
    if (is_hidden && alternate.ss_flags & SS_AUTODISARM)
        program_stack = no_stack;
    return moved;
}

// The return sets the alternate stack from the frame. That may be another thread's, if the handler switched contexts.
void signal_stack_before_return(ucontext_t *context) {
    if (!own_stack.ss_sp || is_own(context->uc_stack) || !is_own(kernel_stack()))
        return;
    const stack_t *wanted = &context->uc_stack;
    if (wanted->ss_sp != program_stack.ss_sp || wanted->ss_size != program_stack.ss_size ||
        wanted->ss_flags != program_stack.ss_flags) {
        block_all_signals(); // until the return
        program_stack = stack_is_enabled(*wanted) ? *wanted : no_stack;
    }
    context->uc_stack = own_stack;
}
