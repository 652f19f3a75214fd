#include "callpath/spans.h"

#include "callpath/wait.h"

static struct span *open_span(struct spans *spans) {
    struct span *last = span_at(spans, spans->count - 1);
    return spans->count && last->end_ns == NEVER ? last : NULL;
}

void spans_add(struct spans *spans, struct span span) {
    struct span *open = open_span(spans);
    if (open)
        open->end_ns = span.start_ns;
    *span_at(spans, spans->count) = span;
    __atomic_store_n(&spans->count, spans->count + 1, __ATOMIC_RELEASE);
}

void spans_add_sample(struct thread *thread, const struct xf_node *node, uint64_t samples, uint64_t now_ns) {
    struct xf_node *busy = wait_node(thread, (enum xf_kind)XF_BUSY, store_id(node), 0);
    if (busy)
        spans_add(&thread->driver->samples, (struct span){now_ns, now_ns, busy, .taken = samples});
}

void spans_begin_sleep(struct thread *thread, int64_t clock, const struct xf_node *wait) {
    struct xf_node *busy = spans_last_node(&thread->driver->sleeps, store_id(wait))
                               ?: wait_node(thread, (enum xf_kind)XF_BUSY, store_id(wait), 0);
    uint64_t now_ns = pace_ns(&thread->driver->pace, window_ticks_at(clock));
    if (busy)
        spans_add(&thread->driver->sleeps, (struct span){now_ns, NEVER, busy, .taken = 0});
}

// A call that seldom blocks is noted only once it has, so a length sets the start too.
void spans_end_sleep(struct thread *thread, int64_t clock, uint64_t length_ns) {
    struct span *open = open_span(&thread->driver->sleeps);
    if (open) {
        uint64_t now_ns = pace_ns(&thread->driver->pace, window_ticks_at(clock));
        open->start_ns = length_ns ? now_ns - length_ns : open->start_ns;
        open->end_ns = now_ns;
    }
}
