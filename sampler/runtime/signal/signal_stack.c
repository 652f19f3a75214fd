// A signal's frame takes 3 to 12 KiB, which a coroutine's stack may not have, and nothing guards the memory below that.
// Only an alternate stack keeps the frame off it, and the kernel knows one for each thread. That one is the runtime's.
// The program's is kept here, and the frame of a signal that the program handles is moved to where it belongs.
#include "signal/signal_stack.h"

#include <errno.h>
#include <setjmp.h>
#include <sys/auxv.h>

#include "base/interpose.h"
#include "signal/signal_x86.h"
#include "store/store.h"

#ifndef SS_AUTODISARM
#define SS_AUTODISARM (1u << 31)
#endif

static const stack_t no_stack = {.ss_flags = SS_DISABLE};

static size_t own_size;
static void *unused_stacks; // each starts with the address of the next
static THREAD_LOCAL char *own;
static THREAD_LOCAL stack_t program_stack;

// A fault in the raw file may come on top of a sample. Go takes this stack for its own handlers, and expects 32 KiB.
static size_t choose_size(void) {
    enum { AT_SIGNAL_FRAME_SIZE = 51, FRAMES = 2, WORK = 24 << 10 };
    int saved_errno = errno;
    size_t frame = getauxval(AT_SIGNAL_FRAME_SIZE);
    errno = saved_errno;
    return (WORK + FRAMES * (frame > XF_PAGE ? frame : XF_PAGE) + XF_PAGE - 1) / XF_PAGE * XF_PAGE;
}

// It has no guard page, which would halve the threads that vm.max_map_count allows.
void *signal_stack_take(bool may_map) {
    own_size = own_size ?: choose_size();
    void **memory = unused_stacks;
    if (!memory)
        return may_map ? map_memory(own_size) : NULL;
    unused_stacks = *memory;
    return memory;
}

void signal_stack_give_back(void *memory) {
    if (!memory)
        return;
    *(void **)memory = unused_stacks;
    unused_stacks = memory;
}

void signal_stacks_release(void) {
    while (unused_stacks)
        unmap_memory(signal_stack_take(false), own_size);
}

static stack_t own_stack(void) {
    return (stack_t){.ss_sp = own, .ss_size = own_size};
}

static stack_t kernel_stack(void) {
    stack_t present = no_stack;
    SYSTEM(sigaltstack, 0, &present);
    return present;
}

static bool is_own(stack_t stack) {
    return own && stack.ss_sp == own;
}

static bool is_enabled(stack_t stack) {
    return stack.ss_size && !(stack.ss_flags & SS_DISABLE);
}

static bool holds(stack_t stack, uintptr_t pointer) {
    return stack.ss_sp && pointer - (uintptr_t)stack.ss_sp - 1 < stack.ss_size;
}

// As the kernel sees it.
static bool is_on(stack_t stack, uintptr_t pointer) {
    return is_enabled(stack) && !(stack.ss_flags & SS_AUTODISARM) && holds(stack, pointer);
}

// Takes what the kernel has for the program's, and puts the runtime's in its place.
static void take_over(void) {
    program_stack = kernel_stack();
    program_stack.ss_flags &= ~SS_ONSTACK;
    stack_t stack = own_stack();
    replace_alternate_stack(&stack);
}

void signal_stack_enter(void *memory) {
    signal_mask signals = block_all_signals();
    own = memory;
    take_over();
    restore_signals(signals);
}

void signal_stack_leave(void) {
    if (is_own(kernel_stack()))
        replace_alternate_stack(&program_stack);
    own = NULL;
}

// The kernel is lent the program's stack for the call, so that it gives the answers and the errors.
EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
    if (!own || holds(own_stack(), (uintptr_t)__builtin_frame_address(0)))
        return NEXT(sigaltstack)(stack, old);
    signal_mask signals = block_all_signals();
    bool is_lent = is_own(kernel_stack()) && SYSTEM(sigaltstack, &program_stack, 0) == 0;
    int result = NEXT(sigaltstack)(stack, old);
    if ((is_lent || stack) && store_is_own())
        take_over();
    restore_signals(signals);
    return result;
}

void on_own_stack_in_handler(void (*work)(void *), void *argument) {
    if (own && !holds(own_stack(), (uintptr_t)__builtin_frame_address(0)))
        call_on_stack(work, argument, own + own_size);
    else
        work(argument);
}

void on_own_stack(void (*work)(void *), void *argument) {
    signal_mask signals = block_all_signals();
    on_own_stack_in_handler(work, argument);
    restore_signals(signals);
}

bool signal_stack_is_in_use(void) {
    return is_on(program_stack, (uintptr_t)__builtin_frame_address(0)) || kernel_stack().ss_flags & SS_ONSTACK;
}

// _FORTIFY_SOURCE allows a jump to a lower address only from an alternate stack, and asks the kernel about that.
EXPORT _Noreturn void wrap_checked_jump(sigjmp_buf place, int value) __asm__("__longjmp_chk");
void wrap_checked_jump(sigjmp_buf place, int value) {
    bool is_on_alternate = is_on(program_stack, (uintptr_t)__builtin_frame_address(0));
    (is_on_alternate ? NEXT(siglongjmp) : (__typeof__(&siglongjmp))NEXT_NAMED("__longjmp_chk"))(place, value);
    __builtin_unreachable();
}

ucontext_t *signal_stack_move_frame(ucontext_t *context, bool wants_alternate) {
    uintptr_t pointer = context_stack_pointer(context);
    bool is_hidden = is_own(context->uc_stack);
    stack_t alternate = is_hidden ? program_stack : context->uc_stack;
    // With no alternate stack the frame is in its place.
    if (!is_enabled(context->uc_stack) || holds(context->uc_stack, pointer))
        return context;
    bool is_nested = is_on(alternate, pointer);
    bool switches = wants_alternate && is_enabled(alternate) && !is_nested;
    ucontext_t *moved = context;
    if (holds(context->uc_stack, (uintptr_t)context) && (is_hidden || !switches)) {
        if (!frame_is_movable(context, (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size))
            return context;
        moved = frame_below(context, switches ? (uintptr_t)alternate.ss_sp + alternate.ss_size : pointer - RED_ZONE);
        uintptr_t start = (uintptr_t)frame_start(moved);
        if (((switches || is_nested) && !holds(alternate, start)) || !is_readable(start))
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
    if (!own || is_own(context->uc_stack) || !is_own(kernel_stack()))
        return;
    const stack_t *wanted = &context->uc_stack;
    if (wanted->ss_sp != program_stack.ss_sp || wanted->ss_size != program_stack.ss_size ||
        wanted->ss_flags != program_stack.ss_flags) {
        block_all_signals(); // until the return
        program_stack = is_enabled(*wanted) ? *wanted : no_stack;
    }
    context->uc_stack = own_stack();
}
