// What the rest of the runtime knows of tracing.
#pragma once

#include <link.h>

#include "store/tree.h"
#include "trace/probe.h"

struct thread;

// Calls beyond this depth are counted only.
enum { MAX_OPEN_CALLS = 1024 };

// A traced function, loop or region that a thread has entered and not yet left.
struct open_call {
    struct xf_node *node;
    uintptr_t stack; // an address within the frame that it belongs to: below its CFA, and not below its callees'
    uintptr_t limit; // the thread's limit while this is the innermost
};

struct cached_context {
    const struct xf_node *parent;
    const void *slot;
    uintptr_t caller;
    struct xf_node *node;
};

// A thread's part in tracing. It starts as zeros.
struct trace_state {
    struct open_call *top; // the innermost open call, or base; NULL until the thread is traced
    uintptr_t guard;       // the frame of the probe that is changing this state, else always_in_c
    uintptr_t always_in_c; // 1 keeps every timed call off the fast paths

    uint64_t first_ticks;
    uint64_t spent; // on timing, in ticks times XF_COST_SCALE
    unsigned node_count;
    unsigned put_aside_count;
    struct put_aside_hit *put_aside;
    struct xf_node *scratch; // stands for every context while the probes are being measured

    struct cached_context cache[1 << PROBE_CACHE_BITS];
    struct open_call base;
    struct open_call open[MAX_OPEN_CALLS]; // outermost first
    struct xf_slots *slots[MAX_TRACED_MODULES];
    xf_id newest_node;
};

static inline unsigned trace_depth(const struct trace_state *trace) {
    return trace->top ? (unsigned)(trace->top + 1 - trace->open) : 0;
}

// 0 for a module that has no probes.
uint64_t trace_plan_of(const struct dl_phdr_info *module);

// Connects a module's probes to the runtime.
// It is called once for each load, and again in a forked child, whose raw file is new.
void trace_bind(const struct dl_phdr_info *module, unsigned number);

// Each is called in the thread itself. A thread's state may serve a later thread.
void trace_thread_begin(struct thread *thread);
void trace_thread_end(struct thread *thread);

// Marks the thread's slots with the state of the window. Any thread may call it.
void trace_mark_slots(struct thread *thread);

// Called in an OpenMP worker with no open call, after thread->team has changed.
void trace_follow_team(struct thread *thread);

// Called in a forked child's one thread: first while the parent's nodes can still be read, and
// then when the thread has empty trees in a raw file of its own.
void trace_leave_parent(struct thread *thread);
void trace_resume_in_child(struct thread *thread);
