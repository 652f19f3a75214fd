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

static inline uint64_t overlap_of(struct interval a, struct interval b) {
    uint64_t start = a.start_ns > b.start_ns ? a.start_ns : b.start_ns, end = a.end_ns < b.end_ns ? a.end_ns : b.end_ns;
    return start < end ? end - start : 0;
}

static struct interval interval_of(const struct span *span) {
    return (struct interval){span->start_ns, span->end_ns == NEVER ? device_clock() : span->end_ns};
}

// No span gives more than its length, however many operations run at once.
static uint64_t left_of(const struct span *span, struct interval whole) {
    uint64_t length = overlap_of(whole, whole);
    return length > span->taken ? length - span->taken : 0;
}

static void take(struct span *span, uint64_t ns) {
    span->taken += ns;
    span->node->values[0] += (int64_t)ns;
}

static void mark_sleep(struct span *sleep, const struct interval *busy, unsigned count) {
    struct interval whole = interval_of(sleep);
    uint64_t ns = 0, left = left_of(sleep, whole);
    for (unsigned i = 0; i < count; i++)
        ns += overlap_of(whole, busy[i]);
    take(sleep, ns < left ? ns : left);
}

static void mark_sample(struct span *sample, const struct interval *busy, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        if (sample->start_ns >= busy[i].start_ns && sample->start_ns < busy[i].end_ns) {
            sample->node->values[0] += (int64_t)sample->taken;
            sample->taken = 0;
        }
    }
}

void drivers_mark_busy(const struct interval *busy, unsigned count) {
    uint64_t from_ns = NEVER, to_ns = 0, oldest;
    for (unsigned i = 0; i < count; i++) {
        from_ns = busy[i].start_ns < from_ns ? busy[i].start_ns : from_ns;
        to_ns = busy[i].end_ns > to_ns ? busy[i].end_ns : to_ns;
    }
    for (struct driver *driver = count ? drivers : NULL; driver; driver = driver->next) {
        struct spans *samples = &driver->samples, *sleeps = &driver->sleeps;
        for (uint64_t i = find(samples, to_ns, &oldest); i-- > oldest && span_at(samples, i)->end_ns >= from_ns;)
            mark_sample(span_at(samples, i), busy, count);
        for (uint64_t i = find(sleeps, to_ns, &oldest); i-- > oldest && span_at(sleeps, i)->end_ns > from_ns;)
            mark_sleep(span_at(sleeps, i), busy, count);
    }
}

// Charges the request that had begun last as the first turn ended, for that turn and for those that follow while it is
// the last. A request that returned before an operation ended did not wait for that. Returns the next turn.
static struct turn *charge_wait(struct spans *syncs, struct turn *turn, const struct turn *end) {
    _Static_assert(XF_SYNC_AWAITED_NS == 0, "take adds to a node's first value");
    uint64_t oldest, after = find(syncs, turn->interval.end_ns, &oldest);
    if (after == oldest)
        return turn + 1;
    struct span *sync = span_at(syncs, after - 1);
    uint64_t next_ns =
        after < __atomic_load_n(&syncs->count, __ATOMIC_ACQUIRE) ? span_at(syncs, after)->start_ns : NEVER;
    struct interval whole = interval_of(sync);
    uint64_t ns = 0, left = left_of(sync, whole);
    do {
        if (sync->queues & turn->queues && whole.end_ns + CLOCK_SLACK_NS >= turn->interval.end_ns) {
            uint64_t overlap = overlap_of(whole, turn->interval);
            overlap = overlap < left - ns ? overlap : left - ns;
            turn->awaited_ns += overlap;
            ns += overlap;
        }
    } while (++turn < end && turn->interval.end_ns > whole.start_ns && turn->interval.end_ns <= next_ns);
    take(sync, ns);
    return turn;
}

void drivers_charge_waits(struct turn *turns, unsigned count) {
    for (struct driver *driver = drivers; driver; driver = driver->next)
        for (struct turn *turn = turns; turn < turns + count;)
            turn = charge_wait(&driver->syncs, turn, turns + count);
}

// The oldest span is far from the cache, and a recent one mostly tells.
static bool has_forgotten(struct spans *spans, uint64_t ns) {
    enum { RECENT = 4 };
    uint64_t count = __atomic_load_n(&spans->count, __ATOMIC_ACQUIRE);
    return count > SPANS_KEPT && span_at(spans, count - RECENT)->start_ns > ns &&
           span_at(spans, count + 1)->start_ns > ns;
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
