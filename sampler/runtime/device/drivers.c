#include "device/drivers.h"

// How far a device's clock may be off the host's.
enum { CLOCK_SLACK_NS = 50 * MICROSECOND };

static struct driver *drivers;

static void enlist(struct thread *thread) {
    struct driver *driver = thread->driver || space_is_scarce() ? NULL : map_memory(sizeof *driver);
    if (!driver)
        return;
    driver->thread = thread;
    driver->next = drivers;
    drivers = driver;
    __atomic_store_n(&thread->driver, driver, __ATOMIC_RELEASE);
}

struct driver *driver_of(struct thread *thread) {
    struct thread *first = thread;
    while (!drivers && first->next)
        first = first->next;
    enlist(thread);
    enlist(first);
    return thread->driver;
}

static uint64_t oldest_of(uint64_t count) {
    return count > SPANS_KEPT ? count - SPANS_KEPT : 0;
}

// The index after the last span that starts before this time. It also gives that of the oldest one kept.
static inline uint64_t find(struct spans *spans, uint64_t ns, uint64_t *oldest) {
    uint64_t high = __atomic_load_n(&spans->count, __ATOMIC_ACQUIRE), low = *oldest = oldest_of(high);
    enum { LIKELY = 4 };
    for (unsigned i = 0; i < LIKELY && low < high; i++, high--)
        if (span_at(spans, high - 1)->start_ns < ns)
            return high;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (span_at(spans, middle)->start_ns < ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// No span gives more than its length, however many operations run at once.
static inline uint64_t take_overlap(struct span *span, struct interval interval) {
    uint64_t span_end = span->end_ns == NEVER ? device_clock() : span->end_ns;
    uint64_t start = interval.start_ns > span->start_ns ? interval.start_ns : span->start_ns;
    uint64_t end = interval.end_ns < span_end ? interval.end_ns : span_end;
    if (start >= end || span->taken >= span_end - span->start_ns)
        return 0;
    uint64_t left = span_end - span->start_ns - span->taken, overlap = end - start < left ? end - start : left;
    span->taken += overlap;
    span->node->values[0] += (int64_t)overlap;
    return overlap;
}

static void take_sample(struct span *sample) {
    sample->node->values[0] += (int64_t)sample->taken;
    sample->taken = 0;
}

void drivers_mark_busy(struct interval busy) {
    for (struct driver *driver = drivers; driver; driver = driver->next) {
        uint64_t oldest;
        struct spans *samples = &driver->samples, *sleeps = &driver->sleeps;
        for (uint64_t i = find(samples, busy.end_ns, &oldest);
             i-- > oldest && span_at(samples, i)->end_ns >= busy.start_ns;)
            take_sample(span_at(samples, i));
        for (uint64_t i = find(sleeps, busy.end_ns, &oldest);
             i-- > oldest && span_at(sleeps, i)->end_ns > busy.start_ns;)
            take_overlap(span_at(sleeps, i), busy);
    }
}

// A request that returned before an operation ended did not wait for that.
uint64_t drivers_charge_waits(struct interval turn, queue_set queues) {
    _Static_assert(XF_SYNC_AWAITED_NS == 0, "take_overlap adds to a node's first value");
    uint64_t total = 0;
    for (struct driver *driver = drivers; driver; driver = driver->next) {
        uint64_t oldest, after = find(&driver->syncs, turn.end_ns, &oldest);
        struct span *sync = span_at(&driver->syncs, after - 1);
        if (after > oldest && sync->queues & queues && sync->end_ns >= turn.end_ns - CLOCK_SLACK_NS)
            total += take_overlap(sync, turn);
    }
    return total;
}

static bool has_forgotten(struct spans *spans, uint64_t ns) {
    uint64_t count = __atomic_load_n(&spans->count, __ATOMIC_ACQUIRE);
    return count > SPANS_KEPT && span_at(spans, count + 1)->start_ns > ns;
}

bool drivers_have_forgotten(uint64_t ns) {
    for (struct driver *driver = drivers; driver; driver = driver->next)
        if (has_forgotten(&driver->samples, ns) || has_forgotten(&driver->sleeps, ns) ||
            has_forgotten(&driver->syncs, ns))
            return true;
    return false;
}

void drivers_restart(void) {
    for (; drivers; drivers = drivers->next)
        drivers->thread->driver = NULL;
}
