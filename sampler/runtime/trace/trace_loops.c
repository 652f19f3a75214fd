// The hits of loops that the probes cannot handle by themselves.
//
// A loop's slot holds one open hit. A loop that is entered while it has one has either been left unseen,
// and then that hit is closed with the trips it had made, or is recursive, and then that hit is put aside.
#include "trace/trace_parts.h"

// Past this, a recursive hit closes the one before it, which spoils only the least and most trips.
enum { MAX_PUT_ASIDE = 1 << 20 };

struct put_aside_hit {
    struct xf_loop_slot *slot;
    uintptr_t displaced_by; // the frame of the hit that took its place
    uint64_t frame;
    uint64_t start;
    uint64_t progress;
    xf_id node;
    uint32_t is_nested;
};

static void raise_to(uint64_t *record, uint64_t value) {
    if (value > *record)
        *record = value;
}

static void clear_hit(struct xf_loop_slot *slot) {
    slot->progress = 0;
    slot->node = 0;
    slot->is_nested = false;
    slot->frame = 0;
}

static void close_hit(struct xf_loop_slot *slot) {
    uint64_t trips = slot->progress;
    slot->trips += trips;
    raise_to(&slot->most, trips);
    raise_to(&slot->not_least, ~trips);
    xf_id node = __atomic_load_n(&slot->node, __ATOMIC_RELAXED) & ~XF_HIT_UNCOUNTED;
    bool is_timed = store_holds(node, sizeof(struct xf_node) + XF_LOOP_VALUES * sizeof(int64_t));
    uint64_t *values = (uint64_t *)((struct xf_node *)store_at(node))->values;
    bool counts = __atomic_load_n(&pat_window.is_open, __ATOMIC_RELAXED);
    if (is_timed)
        values[XF_CALLS] += (uint64_t)(counts - !(slot->node & XF_HIT_UNCOUNTED));
    if (is_timed && counts) {
        values[XF_TRIPS] += trips;
        raise_to(&values[XF_MOST_TRIPS], trips);
        raise_to(&values[XF_NOT_LEAST_TRIPS], ~trips);
    }
    clear_hit(slot);
}

static bool put_aside(struct thread *thread, struct xf_loop_slot *slot, uintptr_t frame) {
    struct trace_state *trace = &thread->trace;
    const size_t each = sizeof *trace->put_aside;
    void *hits = space_grow(&thread->put_aside, (trace->put_aside_count + 1) * each, MAX_PUT_ASIDE * each);
    if (!hits)
        return false;
    trace->put_aside = hits;
    trace->put_aside[trace->put_aside_count] =
        (struct put_aside_hit){slot, frame, slot->frame, slot->start, slot->progress, slot->node, slot->is_nested};
    keep_order();
    trace->put_aside_count++;
    slot->trips += slot->progress; // in case the process ends here
    clear_hit(slot);
    slot->is_nested = true;
    return true;
}

static const struct put_aside_hit *last_put_aside(const struct trace_state *trace) {
    return trace->put_aside_count ? &trace->put_aside[trace->put_aside_count - 1] : NULL;
}

// Closes the hit that displaced the last one put aside, and brings that one back.
static void bring_back(struct trace_state *trace) {
    const struct put_aside_hit *hit = &trace->put_aside[--trace->put_aside_count];
    struct xf_loop_slot *slot = hit->slot;
    if (slot->frame)
        close_hit(slot);
    slot->trips -= hit->progress;
    slot->frame = hit->frame;
    slot->start = hit->start;
    slot->progress = hit->progress;
    slot->node = hit->node;
    slot->is_nested = hit->is_nested;
}

void close_hits_below(struct thread *thread, uintptr_t frame) {
    struct trace_state *trace = &thread->trace;
    while (last_put_aside(trace) && is_deeper(thread, last_put_aside(trace)->displaced_by, frame))
        bring_back(trace);
}

void loop_leave(struct thread *thread, struct site site, uintptr_t frame) {
    struct trace_state *trace = &thread->trace;
    struct xf_loop_slot *slot = (struct xf_loop_slot *)site.count;
    close_calls_below(thread, frame);
    close_loop(thread, site, frame);
    close_hits_below(thread, frame);
    if (slot->frame != frame)
        return;
    if (slot->is_nested && last_put_aside(trace) && last_put_aside(trace)->slot == slot)
        bring_back(trace);
    else
        close_hit(slot);
}

void loop_enter(struct thread *thread, struct site site, uintptr_t frame, uintptr_t return_slot, uint64_t induction) {
    struct xf_loop_slot *slot = (struct xf_loop_slot *)site.count;
    if (slot->frame)
        loop_leave(thread, site, frame);
    if (slot->frame && !(is_deeper(thread, frame, slot->frame) && put_aside(thread, slot, frame)))
        close_hit(slot);
    slot->frame = frame;
    slot->start = induction;
    if (*site.count > 0)
        return;
    close_calls_below(thread, frame);
    // Another thread may switch at any moment, and the count and its baseline must agree.
    bool counts = __atomic_load_n(&pat_window.is_open, __ATOMIC_RELAXED);
    struct xf_node *node = open_site(thread, site, frame, return_slot, counts);
    slot->node = node ? store_id(node) | (counts ? 0 : XF_HIT_UNCOUNTED) : 0;
}
