// The time of a call that exchanges messages, by partner.
#pragma once

#include "callpath/call.h"
#include "store/xf_exchanges.h"

enum { MANY_CALLS = 1024 };

// A call under way, with the ticks that its node had before.
struct timing {
    struct call call;
    int64_t ticks_before;
    enum frequent sort;
};

static inline __attribute__((always_inline)) struct timing timing_begin(struct wrapped *wrapped, void *cfa,
                                                                        enum frequent sort) {
    struct call call = pat_call_enter(wrapped, cfa);
    struct timing timing = {call, call.node ? call.node->values[XF_TICKS] : 0, sort};
    call_start_frequent_clock(call, sort);
    return timing;
}

// Enters a call that call_presume has let go ahead. The samples that fell in it move to its true callers.
static inline struct timing timing_confirm(struct guard *guard, struct xf_node *presumed, int64_t ticks_before,
                                           struct wrapped *wrapped, void *cfa) {
    __atomic_store_n(&guard->cfa, 0, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    int64_t sampled = presumed->values[XF_TICKS] - ticks_before;
    presumed->values[XF_TICKS] = ticks_before;
    struct call call = pat_call_enter(wrapped, cfa);
    struct timing timing = {call, call.node ? call.node->values[XF_TICKS] : 0, FREQUENT_MESSAGE};
    if (call.node) {
        call.node->values[XF_UNTIMED]++;
        call.node->values[XF_TICKS] += sampled;
        call.guard->is_untimed = true;
    }
    return timing;
}

// What the call took, once its clock has stopped. One that is not timed has the ticks of its samples.
static inline int64_t timing_ticks(const struct timing *timing) {
    return timing->call.node->values[XF_TICKS] - timing->ticks_before;
}

// Most calls that are not timed meet no sample, and so have nothing to record. Nor is there news in a brief call
// from a place that has made many: conversion takes what no partner has for transfer.
static inline bool timing_counts(const struct timing *timing) {
    const struct xf_node *node = timing->call.node;
    if (!node || timing->sort == FREQUENT_POLL)
        return node;
    return timing_ticks(timing) > (node->values[XF_CALLS] > MANY_CALLS ? XF_LATENCY_TICKS : 0);
}

struct exchange {
    int peer; // a world rank, or -1
    unsigned flags;
    int64_t bytes;
};

// Records one of so many equal parts of a call. Only if timing_counts.
void record_exchange(const struct timing *timing, struct exchange exchange, int parts);

// The thread's latest polls that found nothing, if they had no one partner.
extern THREAD_LOCAL struct vague_polls {
    struct xf_node *call, *node;
    unsigned flags;
} vague_polls;

// Gives those to the partner whose message has ended them.
void polls_were_for(struct call call, struct exchange found);
