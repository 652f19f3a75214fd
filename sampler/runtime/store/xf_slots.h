// The exact counts of one thread in one traced module, which the probes update in place.
//
// A thread has one XF_SLOTS record, in a block of its own, for each module whose traced code it has
// run. The slots hold every call. The XF_SITE nodes in the thread's tree hold those that were timed.
// So a slot's calls less those of the site's nodes have no context, and their time must come from
// samples. That is so whatever the cause: counted from the start, throttled, too deep or out of space.
//
// An XF_SITE's detail tells apart its callers. Where the open call above made it, that is the return address as the
// process saw it, or 0 for a loop and for a recursive call. Where other frames lie between them it is a digest of
// those, and the thread has a stack, perhaps with no samples, in which an XF_WITHIN names the node.
// A node may have ticks but no calls: a forked child inherits its open calls.
#pragma once

#include "store/xf.h"

// Every digest has this bit. Alone, it stands for callers that could not be told apart.
#define XF_CALLERS ((uint64_t)1 << 63)

// A count starts at zero and falls by one for each call. A call is timed if it leaves the count
// negative. Throttling a site adds XF_THROTTLED, so calls = -count modulo XF_THROTTLED, and the site has
// been throttled if count > 0.
typedef int64_t xf_count;
#define XF_THROTTLED ((xf_count)1 << 62)

// Trips, here and in nodes, are multiplied by the site's stride; with a stride of 0 they mean nothing.
// Where frame is not 0, one hit has not been closed: it is running, or it was left by exit, longjmp or
// an exception. A reader closes it, with progress as its trips, in the slot and in node if there is one.
struct xf_loop_slot {
    xf_count hits;
    uint64_t frame;    // of the open hit: where its function's return address is
    uint64_t start;    // of the open hit: the induction register as it began
    uint64_t progress; // of the open hit: its trips, as far as they are known
    uint64_t trips;
    uint64_t most;
    uint64_t not_least; // the least with every bit inverted, so 0 until a hit is closed
    xf_id node;         // of the open hit, when it is timed
    uint32_t is_nested; // the open hit has put aside another, by recursion
};

// Set in a slot's node when the hit began in a pause, and so is not yet among that node's calls.
// A hit counts, with all of its trips, if the window is open as it ends.
#define XF_HIT_UNCOUNTED ((xf_id)1 << 31)

// Slots count in pauses too, and baselines say how much of that to keep. While the window is closed, a baseline's low
// bit is set, and above it is the count to keep. While it is open, that is the count to take away. So at each
// change, the new number is the slot's count less the old. pat-ctl does this for a process that is blocked.
typedef uint64_t xf_baseline;

struct xf_loop_baselines {
    xf_baseline hits; // that have ended
    xf_baseline trips;
    uint64_t most; // these two are as the window closed, and go back to the slot as it opens
    uint64_t not_least;
};

// The values of a loop's XF_SITE node go on after enum xf_call_value, and cover its timed hits.
enum xf_loop_value { XF_TRIPS = XF_CALL_VALUES, XF_MOST_TRIPS, XF_NOT_LEAST_TRIPS, XF_LOOP_VALUES };

// What one timed call or hit costs, measured as the process starts, in ticks times XF_COST_SCALE.
// From a node's ticks, take inside for each of its own calls, and whole for each call in the nodes below it.
struct xf_cost {
    uint32_t whole;
    uint32_t inside; // the part between its own two readings of the clock
};
enum { XF_COST_SCALE = 16 };

// What became of a site whose counting cost too much. One thread's word holds for the whole process. Where the probes
// were taken out, the counts are those until then, and a hit that is still open has no meaning.
enum xf_stop { XF_COUNTING, XF_REMOVED, XF_NOT_REMOVABLE };

// A kind of node, below a root of the thread that stopped a loop's count. key: the loop, and detail: another site of
// its function, both as in an XF_SITE. Its one value is that site's calls or trips until then.
enum { XF_COUNT_AT_STOP = 20 };

// What counting costs a thread in one module. Each count has a weight, which pat-build gives, in throttled calls.
struct xf_counting {
    uint64_t price;     // of a weight of 1, as untimed_cost is; that itself, unless trials have shown otherwise
    uint64_t ballasted; // the weight that trials have made the thread pay twice
    // Over the trials, sums of the share of the time that went on counting: measured, its square, and expected.
    int64_t trials, measured, squares, expected;
    uint8_t stops[]; // for each site, enum xf_stop
};

struct xf_slots {
    struct xf_record record;
    uint32_t module; // its number
    uint32_t function_count;
    uint32_t loop_count;
    struct xf_cost call_cost;
    struct xf_cost loop_cost;
    uint32_t untimed_cost; // of a throttled call, in the same units; for the report to state, since samples show it
    uint32_t unused;
    // One for each function, then an xf_loop_slot for each loop, then their xf_baseline and xf_loop_baselines,
    // then an xf_counting.
    xf_count calls[];
};
