// The union of the intervals in which operations ran, which may be reported in any order.
#pragma once

#include "store/store.h"
#include "store/xf_devices.h"

struct interval {
    uint64_t start_ns;
    uint64_t end_ns;
};

enum { INTERVALS_KEPT = 4096 };

// It starts as zeros, but for its first two fields.
struct coverage {
    unsigned device;
    enum xf_covered covered;
    struct xf_coverage *record;
    unsigned level;
    uint64_t horizon_ns; // of the time before this, only the bins tell
    uint64_t origin_ns;  // where the first bin starts
    uint64_t edge_ns;    // where the one ends that the last interval lies in
    uint64_t latest_ns;  // where that interval ends
    uint32_t *bin;       // that one
    unsigned count;
    struct interval intervals[INTERVALS_KEPT];
};

// Starts one of device 0 with all that another has.
void coverage_copy(struct coverage *copy, const struct coverage *original, enum xf_covered covered);

uint64_t coverage_insert(struct coverage *coverage, struct interval added, void (*visit)(struct interval part));

// Adds an interval, and visits the parts of it that are new, unless visit is NULL. Returns since when nothing had run
// as it began, which is its own start if something did. Where cost matters, it follows the last one in the same bin.
static inline __attribute__((always_inline)) uint64_t coverage_add(struct coverage *coverage, struct interval added,
                                                                   void (*visit)(struct interval part)) {
    uint64_t idle_since_ns = coverage->latest_ns;
    if (added.end_ns > coverage->edge_ns || added.start_ns >= added.end_ns || coverage->count == INTERVALS_KEPT ||
        added.start_ns <= idle_since_ns)
        return coverage_insert(coverage, added, visit);
    uint64_t start = added.start_ns - coverage->origin_ns, end = added.end_ns - coverage->origin_ns;
    coverage->intervals[coverage->count++] = added;
    coverage->latest_ns = added.end_ns;
    *coverage->bin += (uint32_t)((end >> coverage->level) - (start >> coverage->level));
    coverage->record->total_ns += end - start;
    coverage->record->last_ns = end;
    if (visit)
        visit(added);
    return idle_since_ns;
}
