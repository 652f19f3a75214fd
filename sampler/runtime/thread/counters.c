// Each counter is a descriptor, in a table that belongs to the program. So they are moved far above
// the numbers that it will be given, and take a quarter of its limit at most. A program may also close
// them all and reuse the numbers: before each use, the kernel is asked whether one is still that counter.
#include "thread/counters.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/resource.h>

#include "thread/thread.h"

// The events of a group are counted together and read in one call. The kernel lets groups take
// turns, but never runs one that is larger than the CPU's free counters.
enum { LARGEST_HARDWARE_GROUP = 4 };

static long open_high(const struct event *event, int leader) {
    // The table grows to reach the highest number, and each fork copies it.
    const rlim_t highest_start = 4096;
    uint64_t limit = resource_limit(RLIMIT_NOFILE);
    rlim_t start = limit / 4 * 3 < highest_start ? limit / 4 * 3 : highest_start;
    long low = event_open(event, leader);
    if (low < 0)
        return low;
    long high = SYSTEM(fcntl, low, F_DUPFD_CLOEXEC, start);
    SYSTEM(close, low);
    if (high < 0 || (rlim_t)high < start + limit / 4)
        return high;
    SYSTEM(close, high);
    return -1;
}

static bool is_still_ours(const struct counter *counter) {
    uint64_t id = 0;
    return SYSTEM(ioctl, counter->file, PERF_EVENT_IOC_ID, &id) == 0 && id == counter->id;
}

static bool open_kind(struct counters *counters, bool is_software) {
    struct counter *leader = NULL;
    for (unsigned i = 0; i < event_count; i++) {
        if ((events[i].type == PERF_TYPE_SOFTWARE) != is_software)
            continue;
        struct counter *counter = &counters->open[counters->open_count];
        bool has_room = leader && (is_software || leader->group_size < LARGEST_HARDWARE_GROUP);
        long file = has_room ? open_high(&events[i], leader->file) : -1;
        if (file < 0) {
            file = open_high(&events[i], -1);
            leader = counter;
        }
        if (file < 0)
            return false;
        *counter = (struct counter){.file = (int)file, .event = i};
        SYSTEM(ioctl, file, PERF_EVENT_IOC_ID, &counter->id);
        leader->group_size++;
        counters->open_count++;
    }
    return true;
}

static struct xf_node *counts_below(struct thread *thread, struct xf_node *parent) {
    return tree_child(&thread->calls, parent, XF_COUNTS, 0, 0, XF_FIRST_COUNT + event_count);
}

void counters_start(struct thread *thread, bool counts) {
    struct counters *counters = &thread->counters;
    if (event_count == 0)
        return;
    *counters = (struct counters){0};
    struct xf_node *totals = NULL;
    if (!open_kind(counters, false) || !open_kind(counters, true) ||
        !(totals = counts_below(thread, thread->calls.root))) {
        counters_close(thread);
        store_count_loss(XF_LOSS_NO_COUNTERS);
        return;
    }
    for (unsigned i = 0; i < event_count; i++)
        counters->earlier[i] = totals->values[XF_FIRST_COUNT + i];
    counters->totals = totals;
    counters_switch(thread, counts);
}

void counters_switch(struct thread *thread, bool counts) {
    const struct counters *counters = &thread->counters;
    for (unsigned i = 0; counters->totals && i < counters->open_count; i++)
        if (counters->open[i].group_size && is_still_ours(&counters->open[i]))
            SYSTEM(ioctl, counters->open[i].file, counts ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
                   PERF_IOC_FLAG_GROUP);
}

void counters_close(struct thread *thread) {
    struct counters *counters = &thread->counters;
    counters->totals = NULL;
    if (counters->sampled.id && is_still_ours(&counters->sampled))
        SYSTEM(close, counters->sampled.file);
    counters->sampled.id = 0;
    while (counters->open_count > 0)
        if (is_still_ours(&counters->open[--counters->open_count]))
            SYSTEM(close, counters->open[counters->open_count].file);
}

static bool read_group(const struct counter *leader, struct group *group, const int64_t earlier[], int64_t counts[],
                       int64_t *flags) {
    group->size = 0;
    if (!is_still_ours(leader) || SYSTEM(read, leader->file, group, sizeof *group) <= 0 ||
        group->size != leader->group_size)
        return false;
    for (unsigned i = 0; i < group->size; i++) {
        uint64_t count = group->counts[i];
        if (group->running_ns < group->enabled_ns) {
            count =
                group->running_ns ? (uint64_t)((unsigned __int128)count * group->enabled_ns / group->running_ns) : 0;
            *flags |= XF_COUNTS_SCALED;
        }
        counts[leader[i].event] = earlier[leader[i].event] + (int64_t)count;
    }
    return true;
}

static bool read_all(struct thread *thread, struct group *group, int64_t counts[MAX_EVENTS]) {
    const struct counters *counters = &thread->counters;
    struct xf_node *totals = counters->totals;
    if (!totals)
        return false;
    for (unsigned i = 0; i < event_count; i++)
        counts[i] = totals->values[XF_FIRST_COUNT + i];
    bool is_whole = true;
    for (unsigned i = 0; i < counters->open_count; i += counters->open[i].group_size)
        is_whole &= read_group(&counters->open[i], group, counters->earlier, counts, &totals->values[XF_COUNT_FLAGS]);
    for (unsigned i = 0; i < event_count; i++)
        totals->values[XF_FIRST_COUNT + i] = counts[i];
    // A vfork child that has closed them shares this memory, so a later success takes the flag back.
    totals->values[XF_COUNT_FLAGS] &= ~XF_COUNTS_CLOSED;
    totals->values[XF_COUNT_FLAGS] |= is_whole ? 0 : XF_COUNTS_CLOSED;
    return is_whole;
}

bool counters_read(struct thread *thread, int64_t counts[MAX_EVENTS]) {
    struct reading own;
    return read_all(thread, &own.group, counts ?: own.counts);
}

void counters_charge(struct thread *thread, struct xf_node *call, int sign) {
    int64_t *counts = thread->counters.of_probe.counts;
    read_all(thread, &thread->counters.of_probe.group, counts);
    if (!call)
        return;
    struct xf_node *node = counts_below(thread, call);
    // A longjmp out of a probe can leave an entry or an exit unpaired.
    if (!node || (sign > 0) != (node->values[XF_COUNT_FLAGS] == XF_COUNTS_OPEN))
        return;
    node->values[XF_COUNT_FLAGS] ^= XF_COUNTS_OPEN;
    for (unsigned i = 0; i < event_count; i++)
        node->values[XF_FIRST_COUNT + i] += sign * counts[i];
}

bool counter_open(struct counter *counter, const struct event *event) {
    *counter = (struct counter){.file = (int)open_high(event, -1), .group_size = 1};
    return counter->file >= 0 && SYSTEM(ioctl, counter->file, PERF_EVENT_IOC_ID, &counter->id) == 0;
}

bool counter_stop(const struct counter *counter, int64_t *count, int64_t *flags) {
    return is_still_ours(counter) && SYSTEM(ioctl, counter->file, PERF_EVENT_IOC_DISABLE, 0) == 0 &&
           read_group(counter, &(struct group){0}, &(int64_t){0}, count, flags);
}

void counter_resume(const struct counter *counter) {
    if (is_still_ours(counter))
        SYSTEM(ioctl, counter->file, PERF_EVENT_IOC_ENABLE, 0);
}
