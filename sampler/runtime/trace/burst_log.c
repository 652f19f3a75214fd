// Twins write a thread's log without a word to the runtime, which packs it into the raw file at the next sample.
//
// A signal may have stopped a twin halfway through an event, to finish it much later. So a log is never unmapped, and
// ends at its first zero, whatever the cursor says. Such an event breaks the burst in two, and does no other harm.
#include <string.h>

#include "store/xf_bursts.h"
#include "trace/trace_parts.h"

enum {
    LOG_WORDS = PROBE_LOG_SIZE / sizeof(uint64_t),
    MOST_BYTES = 16 << 10, // of a record; what does not fit is left out
    LONGEST_GROUP = 32,
    SHARE_OF_FILE = 16,
    POPULATE_FOR_WRITING = 23, // MADV_POPULATE_WRITE, from Linux 5.14
    EVENT_WEIGHT = PROBE_WEIGHT_UNIT,
    TRIP_WEIGHT = PROBE_WEIGHT_UNIT / 4,
};

struct burst_log {
    uint64_t places[LOG_WORDS]; // each burst has some of the last
    uint64_t values[LOG_WORDS];
    struct xf_guess guesses[XF_GUESSES];
    uint8_t packed[MOST_BYTES];
};
_Static_assert(XF_MOST_EVENTS == LOG_WORDS - 1, "XF_MOST_EVENTS");

static size_t bytes_in_file;

void burst_log_resume_in_child(void) {
    bytes_in_file = 0;
}

bool burst_log_open(struct thread *thread, unsigned events) {
    struct burst *burst = &thread->trace.burst;
    if (!store_has_room(ROOM_FOR_LOG) || bytes_in_file >= store_capacity / SHARE_OF_FILE)
        return false;
    if (!burst->log) {
        uintptr_t memory = space_is_scarce() ? 0 : (uintptr_t)map_memory(sizeof(struct burst_log) + PROBE_LOG_SIZE);
        if (!memory)
            return false;
        burst->log = (struct burst_log *)((memory / PROBE_LOG_SIZE + 1) * PROBE_LOG_SIZE);
        // One call is cheaper than a fault for each page, and is timed.
        SYSTEM(madvise, burst->log, sizeof *burst->log, POPULATE_FOR_WRITING);
    }
    burst->first = LOG_WORDS - (events < XF_MOST_EVENTS ? events : XF_MOST_EVENTS);
    probe_local.log = &burst->log->places[burst->first];
    probe_local.trips_wanted = XF_PACED_TRIPS;
    return true;
}

static uint8_t *put_number(uint8_t *to, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        *to++ = (uint8_t)number | 0x80;
    *to = (uint8_t)number;
    return to + 1;
}

static uint8_t *put_difference(uint8_t *to, uint64_t difference) {
    return put_number(to, difference << 1 ^ (uint64_t)((int64_t)difference >> 63));
}

// Returns the size, and lowers the end to that of the events which fit.
static size_t pack(struct burst_log *log, unsigned first, unsigned *end) {
    memset(log->guesses, 0, sizeof log->guesses);
    struct xf_guess *row = log->guesses;
    uint8_t *to = log->packed;
    uint64_t last_key = 0, last_value = 0, right = 0;
    for (unsigned i = first, limit = *end; i < limit; i++) {
        bool is_mark = (int64_t)log->places[i] < 0;
        uint64_t key = is_mark ? ~log->places[i] * 2 + 1 : log->places[i] * 2;
        uint64_t key_miss = key - last_key - (uint64_t)row->to_next_key, value_miss = 0;
        row->to_next_key = (int32_t)(key - last_key);
        row = &log->guesses[xf_guess_index(last_key = key)];
        if (!is_mark) {
            uint64_t change = log->values[i] - (row->value ?: last_value);
            value_miss = change - (uint64_t)row->step;
            row->step = row->change == (int16_t)change ? row->change : row->step;
            row->change = (int16_t)change;
            row->value = last_value = log->values[i];
        }
        if (!(key_miss | value_miss)) {
            right++;
            continue;
        }
        to = put_difference(put_number(to, right), key_miss);
        to = is_mark ? to : put_difference(to, value_miss);
        right = 0;
        if (to > log->packed + MOST_BYTES - LONGEST_GROUP)
            limit = *end = i + 1;
    }
    return (size_t)(put_number(to, right) - log->packed);
}

static uint64_t price_ns(uint64_t weight) {
    return weight * cost_of_counting() / PROBE_WEIGHT_UNIT / XF_COST_SCALE * MICROSECOND /
           (ticks_per_microsecond() ?: 1);
}

void burst_log_close(struct thread *thread) {
    struct burst *burst = &thread->trace.burst;
    struct burst_log *log = burst->log;
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t pace_ticks = probe_local.trips_wanted ? 0 : (uint64_t)probe_local.pace_ticks;
    probe_local.log = NULL;
    probe_local.trips_left = probe_local.trips_wanted = probe_local.pace_ticks = 0;
    unsigned first = burst->first, end = first;
    while (end < LOG_WORDS && log->places[end])
        end++;
    unsigned logged = end - first;
    size_t size = logged ? pack(log, first, &end) : 0;
    memset(&log->places[first], 0, logged * sizeof *log->places);
    burst->first = 0;
    burst->writer.thread = store_id(thread->record);
    struct xf_burst *record = logged ? store_reserve(&burst->writer, XF_BURST, sizeof *record + size) : NULL;
    if (record)
        memcpy(record->bytes, log->packed, size);
    uint64_t weight = logged * EVENT_WEIGHT + (pace_ticks ? XF_PACED_TRIPS * TRIP_WEIGHT : 0);
    burst->cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns + price_ns(weight);
    burst->spent_ns += burst->cost_ns;
    if (!record)
        return;
    record->event_count = end - first;
    record->weight = burst->weight;
    record->node = burst->node;
    record->pace_ticks = pace_ticks;
    record->cost_ns = burst->cost_ns;
    store_commit(&burst->writer, &record->record);
    __atomic_fetch_add(&bytes_in_file, size, __ATOMIC_RELAXED);
}
