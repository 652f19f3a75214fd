// The threads of the process.
#pragma once

#include <pthread.h>

#include "callpath/callers.h"
#include "callpath/log.h"
#include "store/moments.h"
#include "store/tree.h"
#include "thread/counters.h"
#include "trace/region.h"
#include "trace/trace.h"
#include "unwind/unwind.h"
#include "wrap/team.h"

struct thread {
    struct tree calls;   // written by the thread's own flow of control
    struct tree samples; // written by the sampling handler
    struct xf_thread *record;
    struct moments moments;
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

    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
    signal_mask bequest; // from its creator
    void *signal_stack;
    enum { THREAD_STARTING, THREAD_LIVE, THREAD_ENDED } state;
    struct thread *next;

    struct callers callers;
    struct regions regions;
    struct log log;
    struct space put_aside; // hits of loops

    struct space space;       // this state itself
    struct trace_state trace; // from its cache on, it is mapped only in a thread that is traced or has regions
};

// NULL in a thread that is not measured.
extern THREAD_LOCAL struct thread *current_thread;

// Starts measuring the calling thread as the first.
void threads_start(void);

// The state for a thread that is about to be created, or NULL. It is given back if that fails.
struct thread *thread_take(void *(*routine)(void *));
void thread_give_back(struct thread *thread);

// Unmaps what no thread is using.
void threads_release_memory(void);

// Maps the rest of its trace_state.
bool thread_prepare_to_trace(struct thread *thread);

// Measures the calling thread, whose stack has been filled in, until it ends.
void thread_enter(struct thread *thread);

// Whether the process has ever created a thread.
bool threads_are_several(void);

void threads_before_fork(void);
void threads_after_fork(void);
// In a forked child whose store is new: the calling thread goes on as the first.
void threads_restart(void);

// Leaves out of the threads' records what happens while the window is closed. The sampling handler may call these.
void threads_follow_window(bool opens, uint64_t at_ns, bool reads_waits);
void threads_mark_slots(void);

// Brings every live thread's record up to date, as the process ends.
void threads_finish(void);

// Sends the sampling signal to every other live thread, and says whether there was any.
bool threads_interrupt_others(void);
