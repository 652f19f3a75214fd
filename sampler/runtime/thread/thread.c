#include "thread/thread.h"

#include "thread/alternate_stack.h"

struct thread *threads;
THREAD_LOCAL struct thread *current_thread;
THREAD_LOCAL stack_t program_stack;

bool thread_prepare_to_trace(struct thread *thread) {
    return space_grow(&thread->space, sizeof *thread, sizeof *thread);
}
