// The bound on the cost of timing.
//
// Each thread may spend a share of its elapsed time on timing, and a little more, so that a short run is
// timed in full. A site is throttled once it has itself cost more than the thread has left. So the busiest
// site takes at most half of the allowance, the next a half of the rest, and the quiet ones stay timed.
#include "trace/trace_parts.h"

#include <string.h>

#include "callpath/own_word.h"
#include "job/settings.h"

enum {
    GRACE_CALLS = 100000,           // the little more: about 3 ms
    MOST_GRACE_TICKS = 20000000,    // where reading counters makes each call dearer
    COUNTING_GRACE_TICKS = 4000000, // about a million counts
    MARGIN = 2, // among real code, with cold caches and branches, a probe costs up to this many times what was measured
    NODE_COST_IN_CALLS = 8,         // a new node takes a search, and its share of a page of the file
    MAX_NODES = 1 << 17,            // past these, a site that needs another is throttled
    NEGLIGIBLE_SHARE_OF_LIMIT = 16, // a site is never throttled while timing costs it less than 1/16 of the limit
};

// A batch must end before its site is reviewed.
enum { BATCHES = TICK_IS_COARSE ? 48 : 7, BATCH_SIZE = 32 };

struct probe_descriptor probe_example = {.function_count = 1, .loop_count = 1};

static struct xf_cost call_cost;
static struct xf_cost loop_cost;
static uint32_t untimed_cost;

static uint32_t least(uint32_t known, uint64_t batch_ticks) {
    uint64_t each = batch_ticks * XF_COST_SCALE / BATCH_SIZE;
    return each < known ? (uint32_t)each : known;
}

// With a coarse tick, the least would be that of the batch in which the fewest ticks happened to fall. So the mean is
// taken, of the batches that were within a tick or an eighth of that one.
static struct xf_cost mean_cost(const struct xf_cost batches[BATCHES], uint32_t least_whole) {
    enum { COARSEST_TICK = 4096 * XF_COST_SCALE / BATCH_SIZE };
    uint32_t tick = COARSEST_TICK;
    for (const struct xf_cost *batch = batches; batch < batches + BATCHES; batch++)
        tick = batch->whole > least_whole && batch->whole - least_whole < tick ? batch->whole - least_whole : tick;
    uint64_t whole = 0, inside = 0, count = 0;
    for (const struct xf_cost *batch = batches; batch < batches + BATCHES; batch++)
        if (batch->whole - least_whole <= tick + (tick + least_whole) / 8) {
            whole += batch->whole;
            inside += batch->inside;
            count++;
        }
    return (struct xf_cost){.whole = (uint32_t)(whole / count), .inside = (uint32_t)(inside / count)};
}

static struct xf_cost measure(void (*example)(void), xf_count *count, xf_count start, struct xf_node *node) {
    struct xf_cost cost = {UINT32_MAX, UINT32_MAX}, batches[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        *count = start;
        node->values[XF_TICKS] = 0;
        uint64_t before = ticks();
        for (int i = 0; i < BATCH_SIZE; i++)
            example();
        uint64_t whole = ticks() - before, inside = (uint64_t)node->values[XF_TICKS];
        batches[batch] = (struct xf_cost){.whole = least(UINT32_MAX, whole), .inside = least(UINT32_MAX, inside)};
        cost.whole = least(cost.whole, whole);
        cost.inside = least(cost.inside, inside);
    }
    return TICK_IS_COARSE ? mean_cost(batches, cost.whole) : cost;
}

static uint32_t excess(uint32_t cost, uint32_t bare) {
    return cost > bare ? cost - bare : 1;
}

void cost_measure(struct thread *thread) {
    struct trace_state *trace = &thread->trace;
    const size_t node_size = sizeof(struct xf_node) + XF_LOOP_VALUES * sizeof(int64_t);
    // The node is never committed, so no reader sees it.
    if (call_cost.whole || !(trace->scratch = store_reserve(&thread->calls.writer, XF_NODE, node_size)))
        return;
    signal_mask signals = block_all_signals();
    static uint64_t space[(sizeof(struct xf_slots) + sizeof(xf_count) + sizeof(struct xf_loop_slot)) / 8];
    struct xf_slots *slots = trace->slots[0] = (struct xf_slots *)space;
    slots->function_count = probe_example.function_count;
    trace->scratch->key = 1;
    xf_count *calls = site_in(thread, &probe_example, 0).count;
    xf_count *hits = site_in(thread, &probe_example, 1).count;

    uint32_t bare = measure(probe_example_bare, calls, 0, trace->scratch).whole;
    untimed_cost = excess(measure(probe_example_call, calls, XF_THROTTLED, trace->scratch).whole, bare);
    loop_cost = measure(probe_example_loop, hits, 0, trace->scratch);
    loop_cost.whole = excess(loop_cost.whole, bare);
    call_cost = measure(probe_example_call, calls, 0, trace->scratch);
    call_cost.whole = excess(call_cost.whole, bare);

    memset(trace->scratch, 0, node_size);
    trace->scratch = NULL;
    restore_signals(signals);
}

void cost_record(struct xf_slots *slots) {
    slots->call_cost = call_cost;
    slots->loop_cost = loop_cost;
    slots->untimed_cost = untimed_cost;
}

void cost_of_search(struct trace_state *trace, bool made_node) {
    trace->spent += (uint64_t)call_cost.whole * (made_node ? NODE_COST_IN_CALLS : 1);
    trace->node_count += made_node;
}

static bool is_long_beside(const struct xf_node *node, uint64_t cost) {
    uint64_t shortest =
        cost * OVERHEAD_WHOLE * NEGLIGIBLE_SHARE_OF_LIMIT / XF_COST_SCALE / (uint64_t)settings.overhead_limit;
    int64_t calls = node ? __atomic_load_n(&node->values[XF_CALLS], __ATOMIC_RELAXED) : 0;
    return calls > 0 && (uint64_t)(node->values[XF_TICKS] / calls) > shortest;
}

// Waiting for a core lengthens every time, but earns no allowance.
static uint64_t less_queueing(const struct thread *thread, uint64_t duration) {
    enum { PARTS = 64 };
    uint64_t elapsed_ns = thread->record->elapsed_ns;
    uint64_t queued_ns = thread->record->runnable_ns;
    return queued_ns < elapsed_ns ? duration - duration / PARTS * (queued_ns * PARTS / elapsed_ns) : duration;
}

// Timing is sure of its half of the limit, and counting has whatever timing leaves.
uint64_t cost_allowed_for_counting(const struct thread *thread) {
    uint64_t elapsed = less_queueing(thread, ticks() - thread->trace.first_ticks);
    uint64_t whole = elapsed / OVERHEAD_WHOLE * (uint64_t)settings.overhead_limit * XF_COST_SCALE;
    uint64_t timing = thread->trace.spent < whole / MARGIN ? thread->trace.spent : whole / MARGIN;
    return (uint64_t)COUNTING_GRACE_TICKS * XF_COST_SCALE + whole - timing;
}

uint64_t cost_of_counting(void) {
    return untimed_cost;
}

void cost_review(struct thread *thread, struct site site, const struct xf_node *node) {
    struct trace_state *trace = &thread->trace;
    if (store->control_state.state >= XF_STOPPED && *site.count <= 0)
        own_fetch_add((uint64_t *)site.count, XF_THROTTLED);
    if (settings.overhead_limit == OVERHEAD_OFF || trace->scratch || *site.count > -PROBE_REVIEW_PERIOD)
        return;
    uint64_t calls = (uint64_t)(-*site.count);
    uint64_t cost = site.is_loop ? loop_cost.whole : call_cost.whole;
    if (calls % PROBE_REVIEW_PERIOD == 0)
        trace->spent += PROBE_REVIEW_PERIOD * cost;
    uint64_t elapsed = less_queueing(thread, ticks() - trace->first_ticks);
    uint64_t grace = (uint64_t)GRACE_CALLS * call_cost.whole;
    const uint64_t most_grace = (uint64_t)MOST_GRACE_TICKS * XF_COST_SCALE;
    uint64_t allowance = (grace < most_grace ? grace : most_grace) +
                         elapsed / OVERHEAD_WHOLE * (uint64_t)settings.overhead_limit * XF_COST_SCALE / MARGIN;
    bool is_too_dear = trace->spent + calls * cost > allowance;
    bool is_too_wide = trace->node_count > MAX_NODES && node && node->values[XF_CALLS] == 0;
    if (is_too_wide || (is_too_dear && (settings.overhead_limit == 0 || !is_long_beside(node, cost))))
        own_fetch_add((uint64_t *)site.count, XF_THROTTLED);
}
