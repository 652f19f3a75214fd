// What a thread that drives a device did lately. A device tells of its work only afterwards, and that is then laid
// over these. Only the thread writes them; any thread may read them.
#pragma once

#include "base/system.h"
#include "store/xf_devices.h"

// Unlike clock_ns, it makes no system call.
static inline uint64_t device_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return timespec_ns(now);
}

struct span {
    uint64_t start_ns;
    uint64_t end_ns; // all ones while it is open
    struct xf_node *node;
    uint64_t queues; // that a request waits for
    uint64_t taken;  // of a wait, the time that was charged so far; of a sample, the weight that was not
};

enum { SPANS_KEPT = 8192 };

// The latest ones, in the order of time. They do not overlap.
struct spans {
    uint64_t count;
    struct span ring[SPANS_KEPT];
};

static inline struct span *span_at(struct spans *spans, uint64_t index) {
    return &spans->ring[index % SPANS_KEPT];
}

// The wait for a device that came last, and may yet prove needless.
struct last_sync {
    struct xf_node *node;
    uint64_t end_ns;
    uint64_t queues; // those that it had to wait for
};

struct driver {
    struct thread *thread;
    struct driver *next;
    xf_id kernel_label;
    uint64_t launched_on; // since its last wait
    bool has_used_host;
    struct last_sync last_sync;
    const struct xf_node *last_call; // what its guard held after its last request
    struct spans samples;            // their nodes are XF_BUSY
    struct spans sleeps;             // and so are these
    struct spans syncs;              // XF_SYNC
};
