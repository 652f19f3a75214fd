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
    unsigned count;
    struct interval intervals[INTERVALS_KEPT];
};

// Adds an interval, and visits the parts of it that are new, unless visit is NULL. Returns since when nothing had run
// as it began, which is its own start if something did.
uint64_t coverage_add(struct coverage *coverage, struct interval added, void (*visit)(struct interval part));
