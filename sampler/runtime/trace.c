#include "trace.h"

uint64_t trace_bind(const struct dl_phdr_info *module, unsigned number) {
    (void)module;
    (void)number;
    return 0;
}

void trace_thread_begin(struct thread *thread) {
    (void)thread;
}

void trace_thread_end(struct thread *thread) {
    (void)thread;
}

void trace_leave_parent(struct thread *thread) {
    (void)thread;
}

void trace_resume_in_child(struct thread *thread) {
    (void)thread;
}
