// A call takes the time of its transfer, and before that it may wait for its partner. With no clock in common and no
// message of our own, the two are told apart by the quickest calls of each place, partner and size: those did not
// wait. What if all of them did? Readers know the other ranks, and see to that (internal/experiment/exchanges.go).
#include "exchange.h"

enum {
    PLAIN_BYTES_PER_TICK = 2,    // the time of a plain copy is no wait
    FASTEST_BYTES_PER_TICK = 32, // a call that is faster still has found the work done, and tells nothing of its cost
};

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static void keep_if_quick(int64_t *values, int64_t ticks, int64_t bytes) {
    if (!values[XF_QUICK_CALLS] || ticks < values[XF_LEAST_TICKS])
        values[XF_LEAST_TICKS] = ticks;
    int64_t bound =
        larger(values[XF_LEAST_TICKS] + values[XF_LEAST_TICKS] / 2, XF_LATENCY_TICKS + bytes / PLAIN_BYTES_PER_TICK);
    if (ticks > bound)
        return;
    // Those so far may only have seemed quick.
    if (ticks == values[XF_LEAST_TICKS] && values[XF_QUICK_TICKS] > values[XF_QUICK_CALLS] * bound)
        values[XF_QUICK_CALLS] = values[XF_QUICK_TICKS] = values[XF_QUICK_BYTES] = 0;
    values[XF_QUICK_CALLS]++;
    values[XF_QUICK_TICKS] += ticks;
    values[XF_QUICK_BYTES] += bytes;
}

static struct xf_node *node_of(struct xf_node *call, unsigned flags, uint64_t bits, int peer) {
    uint64_t key = (uint64_t)flags << 40 | bits << 32 | (uint32_t)(peer + 1);
    return pat_call_detail(call, (enum xf_kind)XF_EXCHANGE, key, XF_EXCHANGE_VALUES);
}

THREAD_LOCAL struct vague_polls vague_polls;

void polls_were_for(struct call call, struct exchange found) {
    if (!vague_polls.call || !call.node || found.peer < 0 || (found.flags ^ vague_polls.flags) & XF_SENDING)
        return;
    struct xf_node *node = node_of(vague_polls.call, vague_polls.flags & ~(unsigned)XF_SHARED, 0, found.peer);
    for (unsigned i = XF_EXCHANGE_CALLS; node && i <= XF_EXCHANGE_UNTIMED; i++) {
        node->values[i] += vague_polls.node->values[i];
        vague_polls.node->values[i] = 0;
    }
    vague_polls.call = NULL;
}

// Sleeps are waiting too if they lie between polls that found nothing, and the last of those is followed by one that
// finds. Returns their ticks, for that one.
static int64_t follow_polls(const struct timing *timing, unsigned flags) {
    static THREAD_LOCAL struct {
        const struct xf_node *call; // the latest poll
        int64_t calls, slept;       // as of then
        int64_t naps;
        bool was_in_vain;
    } loop;
    const struct xf_node *call = timing->call.node;
    if (timing->sort != FREQUENT_POLL) {
        loop.call = NULL;
        return 0;
    }
    if (call != loop.call || call->values[XF_CALLS] != loop.calls) { // or it is another part of the same
        // One that was repeated unseen may have found something.
        bool goes_on = loop.call && loop.was_in_vain && loop.call->values[XF_CALLS] == loop.calls + (call == loop.call);
        loop.naps = goes_on ? loop.naps + timing->call.guard->slept - loop.slept : 0;
        loop.call = call;
        loop.calls = call->values[XF_CALLS];
        loop.slept = timing->call.guard->slept;
        loop.was_in_vain = flags & XF_UNREADY;
    }
    return loop.was_in_vain ? 0 : loop.naps;
}

static void record_naps(const struct timing *timing, int peer, unsigned flags, int parts) {
    int64_t naps = follow_polls(timing, flags);
    flags = (flags & (XF_SENDING | XF_SHARED | XF_COLLECTIVE | XF_NO_MESSAGE)) | XF_ASLEEP;
    struct xf_node *node = naps > 0 ? node_of(timing->call.node, flags, 0, peer) : NULL;
    if (node)
        node->values[XF_EXCHANGE_TICKS] += naps / parts;
}

void record_exchange(const struct timing *timing, struct exchange exchange, int parts) {
    int64_t ticks = larger(timing_ticks(timing), 0) / parts;
    int64_t bytes = exchange.bytes / parts;
    bool is_timed = !timing->call.guard->is_untimed;
    unsigned flags = exchange.flags | (parts > 1 ? XF_SHARED : 0);
    record_naps(timing, exchange.peer, flags, parts);
    bool is_mixed = !(flags & (XF_READY | XF_UNREADY | XF_NO_MESSAGE));
    if (is_mixed && ticks < bytes / FASTEST_BYTES_PER_TICK) {
        flags |= XF_READY;
        is_mixed = false;
    }
    uint64_t bits = is_mixed && bytes > 0 ? 64 - (uint64_t)__builtin_clzll((uint64_t)bytes) : 0;
    struct xf_node *node = node_of(timing->call.node, flags, bits, exchange.peer);
    if (!node)
        return;
    if (exchange.peer < 0 && (flags & (XF_UNREADY | XF_COLLECTIVE)) == XF_UNREADY)
        vague_polls = (struct vague_polls){timing->call.node, node, flags};
    if (!is_timed) {
        enum { WEIGHT_OF_A_POLL = 1 << 16 };
        node->values[XF_EXCHANGE_UNTIMED] += timing->sort == FREQUENT_POLL ? WEIGHT_OF_A_POLL / parts : ticks;
        return;
    }
    node->values[XF_EXCHANGE_CALLS]++;
    node->values[XF_EXCHANGE_TICKS] += ticks;
    if (is_mixed)
        keep_if_quick(node->values, ticks, bytes);
}
