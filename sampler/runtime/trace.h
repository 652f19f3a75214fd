// What the rest of the runtime knows of tracing.
#pragma once

#include <link.h>

#include "tree.h"

struct thread;

// A traced function, loop or region that a thread has entered and not yet left.
struct open_call {
    struct xf_node *node;
    uintptr_t stack; // an address within the frame that it belongs to: below its CFA, and not below its callees'
};

// A thread's part in tracing. It starts as zeros.
struct trace_state {
    struct open_call *open; // outermost first
    unsigned depth;
};

// Connects a module's probes to the runtime, and returns its plan: 0 for a file that pat-build did not make.
// It is called once for each load, and again in a forked child, whose raw file is new.
uint64_t trace_bind(const struct dl_phdr_info *module, unsigned number);

// Each is called in the thread itself. A thread's state may serve a later thread.
void trace_thread_begin(struct thread *thread);
void trace_thread_end(struct thread *thread);

// Called in a forked child's one thread: first while the parent's nodes can still be read, and
// then when the thread has empty trees in a raw file of its own.
void trace_leave_parent(struct thread *thread);
void trace_resume_in_child(struct thread *thread);
