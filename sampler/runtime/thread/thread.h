// The state of each thread. process/thread_life.c makes and ends it.
#pragma once

#include <pthread.h>

#include "store/timeline.h"
#include "store/tree.h"
#include "thread/counters.h"
#include "thread/shadow_stack.h"
#include "thread/teams.h"
#include "thread/waits.h"
#include "thread/wrapped_calls.h"
#include "unwind/unwind.h"

struct thread {
    struct tree calls;   // written by the thread's own flow of control
    struct tree samples; // written by the sampling handler
    struct xf_thread *record;
    struct timeline timeline;
    xf_id team; // in an OpenMP worker, the node where its present team was started
    struct stack_range stack;
    struct teams teams;
    struct counters counters;

    pid_t id;
    int timer;
    uint64_t next_sample_ns; // on the thread's CPU clock

    // The record's totals, less this life's clocks, as they were when this life began.
    uint64_t elapsed_base_ns;
    uint64_t cpu_base_ns;
    uint64_t runnable_base_ns;
    uint64_t known_absence_ns; // its time off the CPU when its waits were last read
    uint64_t born_ns;
    uint64_t created_ns; // until its life begins

    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
    signal_mask inherited_mask; // from its creator
    void *signal_stack;
    enum { THREAD_STARTING, THREAD_LIVE, THREAD_ENDED } state;
    struct thread *next;

    struct waits waits;
    struct callers callers;
    struct driver *driver; // once it has asked a device for something; thread/spans.h
    struct regions regions;
    struct log log;
    struct space put_aside; // hits of loops

    struct space space;       // this state itself
    struct trace_state trace; // from its cache on, it is mapped only in a thread that is traced or has regions
};

// Newest first. The list only ever grows at its head, so reading it needs no lock.
extern struct thread *threads;

// NULL in a thread that is not measured.
extern THREAD_LOCAL struct thread *current_thread;

// Maps the rest of its trace_state.
bool thread_prepare_to_trace(struct thread *thread);

// Whether the process has ever created a thread.
static inline bool threads_are_several(void) {
    const struct thread *newest = __atomic_load_n(&threads, __ATOMIC_ACQUIRE);
    return newest && newest->next;
}
