#include "base/own_stack.h"

#include <errno.h>
#include <sys/auxv.h>

void call_on_stack(void (*function)(void *), void *argument, char *top);

THREAD_LOCAL stack_t own_stack;
THREAD_LOCAL long own_stack_user;

static size_t own_size;
static void *unused_stacks; // each starts with the address of the next

// A fault in the raw file may come on top of a sample. Go takes this stack for its own handlers, and expects 32 KiB.
static size_t choose_size(void) {
    enum { AT_SIGNAL_FRAME_SIZE = 51, FRAMES = 2, WORK = 24 << 10 };
    int saved_errno = errno;
    size_t frame = getauxval(AT_SIGNAL_FRAME_SIZE);
    errno = saved_errno;
    return whole_pages(WORK + FRAMES * (frame > LEAST_SIGNAL_FRAME ? frame : LEAST_SIGNAL_FRAME));
}

// It has no guard page, which would halve the threads that vm.max_map_count allows.
void *own_stack_take(bool may_map) {
    own_size = own_size ?: choose_size();
    void **memory = unused_stacks;
    if (!memory)
        return may_map ? map_memory(own_size) : NULL;
    unused_stacks = *memory;
    return memory;
}

void own_stack_give_back(void *memory) {
    if (!memory)
        return;
    *(void **)memory = unused_stacks;
    unused_stacks = memory;
}

void own_stacks_release(void) {
    while (unused_stacks)
        unmap_memory(own_stack_take(false), own_size);
}

void own_stack_use(void *memory) {
    own_stack = (stack_t){.ss_sp = memory, .ss_size = own_size};
}

void on_own_stack_in_handler(void (*work)(void *), void *argument) {
    if (own_stack.ss_sp && !stack_holds(own_stack, (uintptr_t)__builtin_frame_address(0)) && !is_sharing_clone())
        call_on_stack(work, argument, (char *)own_stack.ss_sp + own_size);
    else
        work(argument);
}

void on_own_stack(void (*work)(void *), void *argument) {
    signal_mask signals = block_all_signals();
    on_own_stack_in_handler(work, argument);
    restore_signals(signals);
}
