// The shadow stack: the timed calls that a thread has entered and not yet left.
//
// Return addresses are never changed, so a call can end unseen, by an exception, a longjmp or a switch
// of stacks. Each open call therefore remembers its frame, and every probe first closes the calls whose
// frames are gone. A signal handler that interrupts a probe finds the guard taken, and its calls are
// only counted. It may also never return, so the guard is a frame too, and lapses with it.
#include "trace/trace_parts.h"

#include "callpath/callers.h"
#include "callpath/log.h"
#include "callpath/own_word.h"
#include "job/settings.h"
#include "thread/alternate_stack.h"

// The kernel puts more than this between a handler and the code that it interrupts.
enum { SMALLEST_SIGNAL_FRAME = 1024 };

static const uintptr_t always_leaving = (uintptr_t)1 << PROBE_LIMIT_BITS;

static struct thread *thread_of(struct trace_state *trace) {
    return (struct thread *)((char *)trace - offsetof(struct thread, trace));
}

static void charge_counters(struct trace_state *trace, struct xf_node *node, int sign) {
    struct thread *thread = thread_of(trace);
    if (thread->counters.totals)
        counters_charge(thread, node == trace->scratch ? NULL : node, sign);
}

static void close_top(struct trace_state *trace, int64_t now) {
    int64_t *time = &trace->top->node->values[XF_TICKS];
    if (*time < 0) // else a longjmp cut its probe short
        stop_clock(time, now);
    charge_counters(trace, trace->top->node, 1);
    if (settings.logs_calls && thread_of(trace)->log.is_logged[trace_depth(trace)])
        log_end(thread_of(trace), trace->top->node, window_ticks_at(now));
    if (trace->top->node->kind == XF_REGION && thread_of(trace)->regions.timed > 0)
        thread_of(trace)->regions.timed--;
    keep_order();
    trace->top--;
    probe_local.limit = trace->top->limit;
}

static bool has_open_calls(const struct trace_state *trace) {
    return trace->top != &trace->base;
}

void close_calls_below(struct thread *thread, uintptr_t frame) {
    struct trace_state *trace = &thread->trace;
    for (int64_t now = 0; has_open_calls(trace) && is_deeper(thread, trace->top->stack, frame);)
        close_top(trace, now = now ?: window_clock());
    open_regions(thread);
}

void close_loop(struct thread *thread, struct site site, uintptr_t frame) {
    struct trace_state *trace = &thread->trace;
    struct open_call *call = trace->top;
    while (call->stack == frame && call->node->key != site.key)
        call--;
    if (call->stack != frame)
        return;
    for (int64_t now = window_clock(); trace->top >= call;)
        close_top(trace, now);
    open_regions(thread);
}

void close_all_calls(struct thread *thread) {
    for (int64_t now = window_clock(); has_open_calls(&thread->trace);)
        close_top(&thread->trace, now);
}

// Loops have more values.
static bool is_call(const struct trace_state *trace, const struct xf_node *node) {
    return node != trace->scratch && node->record.words == sizeof *node / 8 + XF_CALL_VALUES;
}

void open_node(struct thread *thread, struct xf_node *node, uintptr_t frame) {
    struct trace_state *trace = &thread->trace;
    // Probes compare plain addresses, which mislead on a stack that lies above the thread's own.
    uintptr_t limit = frame < thread->stack.high ? always_leaving - frame : always_leaving;
    trace->top[1] = (struct open_call){node, frame, limit};
    keep_order();
    trace->top++;
    probe_local.limit = limit;
    keep_order();
    if (node->kind == XF_REGION)
        thread->regions.timed++;
    charge_counters(trace, node, -1);
    int64_t now = window_clock();
    node->values[XF_TICKS] -= now;
    if (settings.logs_calls)
        thread->log.is_logged[trace_depth(trace)] =
            is_call(trace, node) && log_begin(thread, node, window_ticks_at(now));
}

// A region takes the frame of the call around it, so that the end of that call takes the slow path.
void open_regions(struct thread *thread) {
    struct trace_state *trace = &thread->trace;
    const struct regions *regions = &thread->regions;
    while (regions->timed < regions->depth && trace_depth(trace) < MAX_OPEN_CALLS) {
        const struct region *region = &regions->open[regions->timed];
        xf_id site = region->site ? store_id(region->site) : 0;
        struct xf_node *node =
            tree_child(&thread->calls, trace->top->node, XF_REGION, region->label, site, XF_CALL_VALUES);
        if (!node)
            return;
        open_node(thread, node, has_open_calls(trace) ? trace->top->stack : thread->stack.high - 1);
    }
}

// Returns the call that was the innermost.
static const struct open_call *close_down_to(struct thread *thread, unsigned regions_kept) {
    struct trace_state *trace = &thread->trace;
    const struct open_call *innermost = trace->top;
    for (int64_t now = window_clock(); thread->regions.timed > regions_kept && has_open_calls(trace);)
        close_top(trace, now);
    return innermost;
}

static bool open_again(struct thread *thread, const struct open_call *call) {
    const struct xf_node *was = call->node;
    struct xf_node *node = tree_child(&thread->calls, thread->trace.top->node, was->kind, was->key,
                                      was->kind == XF_REGION ? 0 : was->detail, was->record.words - sizeof *was / 8);
    if (node)
        open_node(thread, node, call->stack);
    return node != NULL;
}

void close_regions(struct thread *thread, unsigned kept) {
    const struct open_call *innermost = close_down_to(thread, kept);
    thread->regions.depth = kept;
    for (const struct open_call *call = thread->trace.top + 1; call <= innermost; call++)
        if (call->node->kind != XF_REGION)
            open_again(thread, call);
}

void remove_region(struct thread *thread, unsigned index) {
    struct regions *regions = &thread->regions;
    const struct open_call *innermost = close_down_to(thread, index);
    regions->depth--;
    for (unsigned i = index; i < regions->depth; i++) {
        regions->open[i] = regions->open[i + 1];
        regions->open[i].site = NULL; // that stack leads through the one that has ended
    }
    for (const struct open_call *call = thread->trace.top + 2; call <= innermost && open_again(thread, call);)
        call++;
}

static struct cached_context *cached_context(struct trace_state *trace, const void *slot, uintptr_t caller) {
    uint32_t sum = (uint32_t)(caller + 2 * (uintptr_t)slot + (uintptr_t)trace->top->node);
    return &trace->cache[sum * PROBE_CACHE_MULTIPLIER >> (32 - PROBE_CACHE_BITS)];
}

static bool is_recursive(const struct trace_state *trace, struct site site) {
    for (const struct open_call *call = trace->top; call != &trace->base && trace->top - call < RECURSION_REACH; call--)
        if (call->node->key == site.key && call->node->kind == XF_SITE)
            return true;
    return false;
}

// The wrapped call that calls back to a frame with no timed call between them, or NULL.
static const struct xf_node *calling_back(const struct thread *thread, uintptr_t frame) {
    const struct trace_state *trace = &thread->trace;
    const struct xf_node *wrapped = call_around(thread, frame);
    return wrapped && has_open_calls(trace) && call_around(thread, trace->top->stack) ? NULL : wrapped;
}

// A stack with no samples that ends in a call tells a reader who made it.
static void place(struct thread *thread, const struct xf_node *node, const struct gap *gap) {
    if (gap->stack && store_has_room(ROOM_FOR_SITES))
        tree_child(&thread->calls, gap->stack, XF_WITHIN, store_id(node), 0, 1);
}

static struct cached_context search_tree(struct thread *thread, struct site site, uintptr_t frame, uintptr_t caller,
                                         const struct xf_node *wrapped) {
    struct trace_state *trace = &thread->trace;
    struct cached_context found = {trace->top->node, site.count, NULL, trace->scratch};
    if (trace->scratch) {
        static struct gap none;
        none.caller = caller;
        found.gap = &none;
        return found;
    }
    bool is_too_deep = trace_depth(trace) == MAX_OPEN_CALLS;
    struct xf_node *parent = !is_too_deep && store_has_room(ROOM_FOR_SITES) ? trace->top->node : NULL;
    if (parent && wrapped)
        parent = tree_child(&thread->calls, parent, XF_WITHIN, store_id(wrapped), 0, 1);
    if (parent) {
        bool recurs = is_recursive(trace, site);
        found.gap = gap_find(thread, parent, site, frame, caller, recurs);
        uint64_t detail = found.gap->detail ?: recurs ? 0 : found.gap->caller;
        found.node = tree_child(&thread->calls, parent, XF_SITE, site.key, detail,
                                site.is_loop ? XF_LOOP_VALUES : XF_CALL_VALUES);
    }
    if (!found.node)
        store_count_loss(is_too_deep                      ? XF_LOSS_TOO_DEEP
                         : store_has_room(ROOM_FOR_SITES) ? XF_LOSS_NO_SPACE
                                                          : XF_LOSS_DATA_LIMIT);
    bool is_new = found.node && store_id(found.node) > trace->newest_node;
    if (is_new) {
        trace->newest_node = store_id(found.node);
        place(thread, found.node, found.gap);
    }
    cost_of_search(trace, is_new);
    return found;
}

struct xf_node *open_site(struct thread *thread, struct site site, uintptr_t frame, uintptr_t return_slot,
                          bool counts) {
    struct trace_state *trace = &thread->trace;
    // The callers of a loop are no matter while a call or a hit of its frame is open.
    bool is_in_open_frame = site.is_loop && trace->top->stack == frame;
    bool has_caller = !site.is_loop || (!is_in_open_frame && gap_can_read(thread, return_slot));
    uintptr_t caller = has_caller ? strip_signature(*(const uintptr_t *)return_slot) : 0;
    struct cached_context *cached = cached_context(trace, site.count, caller);
    // A callback is never cached: the probe could not tell which wrapped call made it.
    const struct xf_node *wrapped = calling_back(thread, frame);
    bool is_cached = !wrapped && cached->parent == trace->top->node && cached->slot == site.count &&
                     (is_in_open_frame ? !cached->gap->caller : has_caller && gap_matches(cached->gap, frame, caller));
    struct cached_context found = is_cached ? *cached : search_tree(thread, site, frame, caller, wrapped);
    struct xf_node *node = found.node;
    // A call that is only counted would be missing from the log.
    bool is_logged =
        settings.logs_calls && !site.is_loop && !log_has_stopped() && store->control_state.state < XF_STOPPED;
    if ((!is_cached || *site.count % PROBE_REVIEW_PERIOD == 0) && !is_logged)
        cost_review(thread, site, node);
    if (!node)
        return NULL;
    if (!is_cached && !wrapped && gap_is_short(found.gap)) {
        cached->slot = NULL;
        keep_order();
        cached->parent = found.parent;
        cached->gap = found.gap;
        cached->node = node;
        keep_order();
        cached->slot = site.count;
    }
    node->values[XF_CALLS] += counts;
    // In a pause every call comes this way, and so costs as much again.
    if (!counts)
        cost_of_search(trace, false);
    open_node(thread, node, frame);
    return node;
}

static bool is_in_probe(const struct trace_state *trace, uintptr_t frame) {
    if (trace->guard == trace->always_in_c)
        return false;
    return frame + SMALLEST_SIGNAL_FRAME < trace->guard || alternate_stack_is_in_use();
}

bool trace_take_guard(struct thread *thread, uintptr_t frame) {
    if (!thread->trace.top) {
        if (!thread_prepare_to_trace(thread))
            return false;
        start_shadow_stack(thread);
        thread->callers.guard.repeats_left = 0;
    }
    if (is_in_probe(&thread->trace, frame))
        return false;
    thread->trace.guard = frame;
    keep_order();
    if (regions_have_stops(&thread->regions))
        take_stops(thread);
    return true;
}

void trace_drop_guard(struct thread *thread) {
    keep_order();
    thread->trace.guard = thread->trace.always_in_c;
}

static void serve(struct thread *thread, unsigned event, struct site site, uintptr_t frame, uint64_t value,
                  uintptr_t return_slot) {
    switch (event) {
    case PROBE_CALL:
    case PROBE_TIMED_ENTRY:
        close_calls_below(thread, frame + 1);
        open_site(thread, site, frame, frame, pat_window.is_open);
        break;
    case PROBE_TIMED_EXIT:
        close_calls_below(thread, frame + 1);
        break;
    case PROBE_LOOP_ENTRY:
        loop_enter(thread, site, frame, return_slot, value);
        break;
    case PROBE_LOOP_EXIT:
        loop_leave(thread, site, frame);
        break;
    case PROBE_RESYNC:
        close_calls_below(thread, frame);
        close_hits_below(thread, frame);
        break;
    }
}

void trace_serve(void *subject, uint64_t request, uintptr_t frame, uint64_t value, uintptr_t return_slot) {
    struct trace_state *trace = probe_local.state;
    if (!trace)
        return;
    struct thread *thread = thread_of(trace);
    unsigned event = request % (1 << PROBE_EVENT_BITS);
    struct site site = {0};
    if (event != PROBE_TIMED_EXIT && event != PROBE_RESYNC) {
        site = event == PROBE_TIMED_ENTRY ? site_of_function(thread, subject)
                                          : site_in(thread, subject, (unsigned)(request >> PROBE_EVENT_BITS));
        if (!site.count)
            return;
    }
    if (window_is_behind()) {
        // A probe that has counted its call did so after the change.
        if (event == PROBE_TIMED_ENTRY)
            own_fetch_add((uint64_t *)site.count, 1);
        pat_window_catch_up();
        if (event == PROBE_TIMED_ENTRY)
            own_fetch_add((uint64_t *)site.count, -1ul);
    }
    if (event == PROBE_COUNT || event == PROBE_CALL || event == PROBE_LOOP_ENTRY)
        own_fetch_add((uint64_t *)site.count, -1ul);
    if (event == PROBE_COUNT || (event == PROBE_CALL && *site.count > 0))
        return;
    if (!trace_take_guard(thread, frame)) {
        if (event == PROBE_CALL || event == PROBE_TIMED_ENTRY || event == PROBE_LOOP_ENTRY)
            store_count_loss(XF_LOSS_REENTERED);
        return;
    }
    serve(thread, event, site, frame, value, return_slot);
    trace_drop_guard(thread);
}
