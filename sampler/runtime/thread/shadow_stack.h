// A thread's open calls and regions, which the files of trace/ keep.
#pragma once

#define PROBE_CACHE_BITS 10

// Static thread-local storage is scarce when the runtime itself comes in through dlopen.
#define MAX_TRACED_MODULES 120

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>

#include "base/cpu.h"
#include "base/space.h"
#include "store/store.h"
#include "store/xf_slots.h"

// Calls beyond this depth are counted only.
enum { MAX_OPEN_CALLS = 1024 };

// A traced function, loop or region that a thread has entered and not yet left.
struct open_call {
    struct xf_node *node;
    uintptr_t stack; // an address within the frame that it belongs to: below its CFA, and not below its callees'
    uintptr_t limit; // the thread's limit while this is the innermost
};

// The frames between a traced call and the open call around it, as trace/trace_gaps.c has learnt them.
struct gap {
    uintptr_t caller; // the call's return address
    uintptr_t frame;  // where that lies; 0 if the return address tells all
    const void *parent;
    uint64_t site;
    uint64_t detail;       // of the call's node
    struct xf_node *stack; // the call's whole stack, or NULL
    struct gap *next;      // in its bucket
    // The return addresses of the callers, each with the range that it must lie in. The last has no slot.
    struct gap_check {
        const uintptr_t *slot;
        uintptr_t least;
        uintptr_t spread;
    } checks[];
};

struct gaps {
    struct space space;
    size_t used;
    bool is_full;
    uintptr_t stack_top; // of the stack that they lie on
    // Where an unwinding starts. A probe may run on a stack with no room for this.
    uintptr_t registers[REGISTER_COUNT];
};

struct cached_context {
    const struct xf_node *parent;
    const void *slot;
    const struct gap *gap;
    struct xf_node *node;
};

// For trace/ballast.c.
struct trial {
    unsigned module; // its index, or 0 between trials
    unsigned stretch;
    unsigned count; // so far
    unsigned rest;  // reviews until the next trial
    uint64_t weight;
    uint64_t cpu_ns;
    uint64_t paces[3]; // of the stretches before, with and after ballast: ticks times XF_COST_SCALE for a weight of 1
};

// For trace/burst.c.
struct burst {
    struct burst_log *log; // or NULL
    unsigned first;        // of the log's words, or 0 between bursts
    unsigned weight;
    xf_id node;
    uint64_t cost_ns;  // of the open one so far, in CPU time
    uint64_t spent_ns; // on all
    struct writer writer;
};

// A thread's part in tracing. It starts as zeros.
struct trace_state {
    struct open_call *top; // the innermost open call, or base; NULL until the thread is traced
    uintptr_t guard;       // the frame of the probe that is changing this state, else always_in_c
    uintptr_t always_in_c; // any but 0 keeps every timed call off the fast paths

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
    struct gaps gaps;
    struct trial trial;
    unsigned unreviewed; // samples
    struct burst burst;
    _Alignas(16) char vectors[FRAGILE_VECTORS_SIZE];
};

static inline unsigned trace_depth(const struct trace_state *trace) {
    return trace->top ? (unsigned)(trace->top + 1 - trace->open) : 0;
}

enum { MAX_OPEN_REGIONS = 256 };

struct region {
    uint64_t key; // what its end must name: its id or, if it was pushed, the hash of its label
    bool is_pushed;
    xf_id label;
    const struct xf_node *site; // the stack that began it, or NULL
    uintptr_t cfa;              // of the call that began it
};

// It starts as zeros.
struct regions {
    unsigned depth;
    unsigned timed;   // how many of them are on the shadow stack
    unsigned excess;  // begun beyond the limit, and not yet ended
    uint32_t started; // ranges with an id
    // Those of them that other threads have stopped, in a ring. They stay open until this thread takes note.
    unsigned stops_posted, stops_taken;
    struct region open[MAX_OPEN_REGIONS];
    struct range_stop {
        uint64_t key;
        int64_t clock; // the window's
    } * stops;         // MAX_OPEN_REGIONS of them, mapped with the first
};

static inline bool regions_have_stops(const struct regions *regions) {
    return __atomic_load_n(&regions->stops_posted, __ATOMIC_ACQUIRE) != regions->stops_taken;
}

static inline bool region_is_stopped(const struct regions *regions, unsigned index) {
    for (unsigned i = regions->stops_taken; i != __atomic_load_n(&regions->stops_posted, __ATOMIC_ACQUIRE); i++)
        if (regions->stops[i % MAX_OPEN_REGIONS].key == regions->open[index].key)
            return true;
    return false;
}

// For callpath/log.c.
struct log {
    xf_id thread;
    uint64_t cursor; // the next place in the log, and above bit 32 the end of the run
    uint64_t clock;  // the ticks of the latest XF_LOG_CLOCK
    uint64_t lag;    // the window's, as far as the log has told
    char *run;       // the pages that it writes in
    uint32_t run_size;
    uint32_t pages; // of all its runs
    uint64_t turns; // how many times it has given. What holds an earlier turn than this is out of date
    struct moment {
        uint64_t ticks;
        uint64_t turn;
    } latest;
    struct beginning { // the latest, if its call can be brief
        const struct xf_node *node;
        uint64_t *word;
        uint64_t ticks;
        uint64_t gap;
        bool has_details;
        uint64_t turn;
    } begun;
    struct known_detail {
        const struct xf_node *node;
        uint64_t word;
        uint64_t operands[3];
    } known[8], *held; // that one is the open call's, and has not been written
    unsigned replaced;
    struct polls {
        const struct xf_node *node; // NULL unless the latest poll found nothing
        uint64_t cursor;
        uint64_t end;
        uint64_t count;
    } polls;
    bool is_logged[MAX_OPEN_CALLS + 1]; // for each depth of the shadow stack: its beginning is in the log
};

#endif
