#include "device/coverage.h"

#include <string.h>

#include "base/system.h"
#include "control/usage.h"

static uint64_t bin_width(const struct coverage *coverage) {
    return (uint64_t)XF_FIRST_BIN_NS << coverage->level;
}

// The old record stays whole, so a kill may come at any point.
static bool reach(struct coverage *coverage, uint64_t age_ns) {
    while (!coverage->record || age_ns / bin_width(coverage) >= XF_BINS) {
        struct writer writer = {0};
        const struct xf_coverage *old = coverage->record;
        struct xf_coverage *wider = store_reserve(&writer, (enum xf_type)XF_COVERAGE, sizeof *wider);
        if (!wider)
            return false;
        wider->device = coverage->device;
        wider->covered = coverage->covered;
        wider->first_ns = old ? old->first_ns : UINT64_MAX;
        if (old) {
            wider->level = ++coverage->level;
            wider->total_ns = old->total_ns;
            wider->last_ns = old->last_ns;
            for (unsigned i = 0; i < XF_BINS / 2; i++)
                wider->bins[i] = (old->bins[2 * i] + old->bins[2 * i + 1]) / 2;
        }
        store_commit(&writer, &wider->record);
        coverage->record = wider;
    }
    return true;
}

// Of a part that may overlap what is forgotten, each bin takes the share that it has free.
static void fill_bins(struct coverage *coverage, struct interval part, bool may_overlap) {
    uint64_t start = usage_age_ns(part.start_ns), end = usage_age_ns(part.end_ns);
    if (!reach(coverage, end))
        return;
    struct xf_coverage *record = coverage->record;
    record->first_ns = start < record->first_ns ? start : record->first_ns;
    record->last_ns = end > record->last_ns ? end : record->last_ns;
    while (start < end) {
        uint64_t index = start / bin_width(coverage), edge = (index + 1) * bin_width(coverage);
        uint64_t stop = end < edge ? end : edge;
        uint64_t units = (stop >> coverage->level) - (start >> coverage->level), filled = record->bins[index];
        if (may_overlap)
            units = filled < XF_FIRST_BIN_NS ? units * (XF_FIRST_BIN_NS - filled) / XF_FIRST_BIN_NS : 0;
        record->bins[index] += (uint32_t)units;
        record->total_ns += may_overlap ? units << coverage->level : stop - start;
        start = stop;
    }
}

static void add_part(struct coverage *coverage, struct interval part, void (*visit)(struct interval part)) {
    if (part.start_ns >= part.end_ns)
        return;
    fill_bins(coverage, part, part.start_ns < coverage->horizon_ns);
    if (visit)
        visit(part);
}

static void forget_older_half(struct coverage *coverage) {
    coverage->count = INTERVALS_KEPT / 2;
    coverage->horizon_ns = coverage->intervals[coverage->count - 1].end_ns;
    memcpy(coverage->intervals, coverage->intervals + coverage->count, coverage->count * sizeof(struct interval));
}

// The first interval that ends at this time or later.
static unsigned find(const struct coverage *coverage, uint64_t ns) {
    unsigned low = 0, high = coverage->count;
    if (high && coverage->intervals[high - 1].end_ns < ns)
        return high;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (coverage->intervals[middle].end_ns < ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void find_last_bin(struct coverage *coverage) {
    coverage->latest_ns = coverage->intervals[coverage->count - 1].end_ns;
    uint64_t index = usage_age_ns(coverage->latest_ns) / bin_width(coverage);
    bool is_reached = coverage->record && index < XF_BINS;
    coverage->origin_ns = usage_started_ns();
    coverage->edge_ns = is_reached ? coverage->origin_ns + (index + 1) * bin_width(coverage) : 0;
    coverage->bin = is_reached ? &coverage->record->bins[index] : NULL;
}

void coverage_copy(struct coverage *copy, const struct coverage *original, enum xf_covered covered) {
    *copy = *original;
    copy->device = 0;
    copy->covered = covered;
    copy->edge_ns = 0;
    struct writer writer = {0};
    copy->record = original->record ? store_reserve(&writer, (enum xf_type)XF_COVERAGE, sizeof *copy->record) : NULL;
    if (!copy->record)
        return;
    struct xf_record head = copy->record->record;
    *copy->record = *original->record;
    copy->record->record = head;
    copy->record->device = 0;
    copy->record->covered = covered;
    store_commit(&writer, &copy->record->record);
}

uint64_t coverage_insert(struct coverage *coverage, struct interval added, void (*visit)(struct interval part)) {
    if (coverage->count == INTERVALS_KEPT)
        forget_older_half(coverage);
    uint64_t horizon_ns = coverage->horizon_ns, idle_since_ns = added.start_ns;
    if (added.start_ns < horizon_ns) {
        add_part(coverage, (struct interval){added.start_ns, added.end_ns < horizon_ns ? added.end_ns : horizon_ns},
                 visit);
        added.start_ns = horizon_ns;
    }
    if (added.start_ns >= added.end_ns)
        return idle_since_ns;

    struct interval *intervals = coverage->intervals;
    unsigned first = find(coverage, added.start_ns), last = first;
    if (added.start_ns > horizon_ns && (first == coverage->count || intervals[first].start_ns > added.start_ns))
        idle_since_ns = first ? intervals[first - 1].end_ns : horizon_ns;
    uint64_t from_ns = added.start_ns;
    for (; last < coverage->count && intervals[last].start_ns <= added.end_ns; last++) {
        add_part(coverage, (struct interval){from_ns, intervals[last].start_ns}, visit);
        from_ns = intervals[last].end_ns;
    }
    add_part(coverage, (struct interval){from_ns, added.end_ns}, visit);

    if (last > first && intervals[first].start_ns < added.start_ns)
        added.start_ns = intervals[first].start_ns;
    added.end_ns = from_ns > added.end_ns ? from_ns : added.end_ns;
    memmove(intervals + first + 1, intervals + last, (coverage->count - last) * sizeof *intervals);
    coverage->count = coverage->count + 1 - (last - first);
    intervals[first] = added;
    find_last_bin(coverage);
    return idle_since_ns;
}
