// What the files of the tracer know of one another.
#pragma once

#include "control/window.h"
#include "trace/trace.h"

enum { OVERHEAD_WHOLE = 10000 }; // 100%, in the units of the limit

// A traced function or loop, as one thread sees it. It fits in two registers.
struct site {
    xf_count *count;   // the start of its slot; NULL if the thread cannot have one
    uint64_t key : 63; // of its nodes
    uint64_t is_loop : 1;
};

// How far off a call or a frame is searched for the same function. Recursive calls share a node at each depth,
// whatever their call sites, or a function that calls itself twice would make a node for every call.
enum { RECURSION_REACH = 16 };

// Keeps the compiler from moving stores across it, for the sake of signal handlers.
static inline void keep_order(void) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

// Whether one frame is a callee of another. Coroutines and alternate signal stacks may lie anywhere, so
// a frame off the thread's own stack counts as deeper than any on it.
static inline bool is_deeper(const struct thread *thread, uintptr_t frame, uintptr_t other) {
    bool is_own = range_holds(thread->stack, frame);
    bool other_is_own = range_holds(thread->stack, other);
    return is_own == other_is_own ? frame < other : other_is_own;
}

static inline uint64_t ticks_per_microsecond(void) {
    return (store->last_ticks - store->start_ticks) / (store->elapsed_ns / MICROSECOND + 1);
}

// trace.c: gives the thread its slots on first use.
struct site site_in(struct thread *thread, const struct probe_descriptor *module, unsigned index);
struct site site_among(struct xf_slots *slots, const struct probe_descriptor *module, unsigned index);
// That of a loaded module, or NULL when it has no probes.
struct probe_descriptor *descriptor_numbered(unsigned number);
struct xf_counting *counting_in(struct xf_slots *slots, const struct probe_descriptor *module);
struct site site_of_function(const struct thread *thread, xf_count *count);
// A sampled thread needs a shadow stack only once it begins a region.
void start_shadow_stack(struct thread *thread);

// trace_stack.c: the shadow stack. open_site returns NULL when the call cannot be timed.
struct xf_node *open_site(struct thread *thread, struct site site, uintptr_t frame, uintptr_t return_slot, bool counts);
void open_node(struct thread *thread, struct xf_node *node, uintptr_t frame);
void close_calls_below(struct thread *thread, uintptr_t frame);
void close_loop(struct thread *thread, struct site site, uintptr_t frame);
void close_all_calls(struct thread *thread);
// Puts on it those of the thread's regions that are not.
void open_regions(struct thread *thread);
// Ends all regions but so many. The calls that were entered inside them go on.
void close_regions(struct thread *thread, unsigned kept);
// Ends one. All that is open inside it goes on, in its order.
void remove_region(struct thread *thread, unsigned index);
// False in a signal handler that has interrupted a probe.
bool trace_take_guard(struct thread *thread, uintptr_t frame);
void trace_drop_guard(struct thread *thread);

// region.c: ends the ranges that other threads have stopped. The caller holds the guard.
void take_stops(struct thread *thread);

// trace_gaps.c: the callers that are not timed. The parent is the node that the call will lie below.
const struct gap *gap_find(struct thread *thread, const struct xf_node *parent, struct site site, uintptr_t frame,
                           uintptr_t caller, bool is_recursive);
bool gap_matches(const struct gap *gap, uintptr_t frame, uintptr_t caller);
// The place of a loop's return address comes from an unwind table, which may be wrong.
bool gap_can_read(const struct thread *thread, uintptr_t slot);
// Whether its checks are few enough to pass for a part of a probe's usual cost.
bool gap_is_short(const struct gap *gap);
// Forgets what was learnt on the stack of an earlier thread.
void gaps_follow_stack(struct thread *thread);

// trace_loops.c
void loop_enter(struct thread *thread, struct site site, uintptr_t frame, uintptr_t return_slot, uint64_t induction);
void loop_leave(struct thread *thread, struct site site, uintptr_t frame);
void close_hits_below(struct thread *thread, uintptr_t frame);

// trace_cost.c: what timing costs, and the bound on it.
void cost_measure(struct thread *thread);
void cost_record(struct xf_slots *slots);
void cost_of_search(struct trace_state *trace, bool made_node);
// Throttles the site if its timing costs too much. The node, if any, is that of the call which is starting.
void cost_review(struct thread *thread, struct site site, const struct xf_node *node);
// What a throttled call costs, and what the thread has left for counting, in ticks times XF_COST_SCALE.
uint64_t cost_of_counting(void);
uint64_t cost_allowed_for_counting(const struct thread *thread);

// counting.c: notes in new slots what has stopped already.
void counting_record(struct xf_slots *slots, const struct probe_descriptor *module);
void counting_resume_in_child(void);

// ballast.c: measures the price of counting in a module, given the weight of all that the thread has counted there.
// With no module, it gives up what it has begun.
void ballast_step(struct thread *thread, const struct probe_descriptor *module, uint64_t weight);

// burst.c
void bursts_bind(struct probe_descriptor *module);
void bursts_resume_in_child(void);

// burst_log.c: a thread's log. Opening it fails for want of memory or of room in the file.
bool burst_log_open(struct thread *thread, unsigned events);
// Moves what it holds to the raw file.
void burst_log_close(struct thread *thread);
void burst_log_resume_in_child(void);

// patch.c: false when the system does not let code change. The code must stay loaded meanwhile.
bool patch_apply(const struct probe_patch *patch);
bool patch_is_undone(const struct probe_patch *patch);
