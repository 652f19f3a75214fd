// What a thread that drives a device did lately. A device tells of its work only afterwards, and that is then laid
// over these. Only the thread writes them; any thread may read them.
#pragma once

#include "store/xf_devices.h"
#include "thread/pace.h"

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

// The node of the last span, if it has this key. The next span mostly has the same.
static inline struct xf_node *spans_last_node(struct spans *spans, uint64_t key) {
    struct xf_node *node = span_at(spans, spans->count - 1)->node;
    return node && node->key == key ? node : NULL;
}

// The wait for a device that came last, and may yet prove needless.
struct last_sync {
    struct xf_node *node;
    uint64_t end_ns;
    uint64_t queues; // those that it had to wait for
};

enum { KNOWN_LAUNCHES = 256 };

// A kernel that was launched before, and its XF_SHAPE.
struct known_launch {
    xf_id place, label;
    int device;
    uint64_t grid[3], block[3];
    struct xf_node *shape;
};

struct driver {
    struct thread *thread;
    struct driver *next;
    struct pace pace;
    uint64_t renewed_ns; // when it last set the file's clock
    xf_id kernel_label;
    uint64_t launched_on; // since its last wait
    bool has_used_host;
    struct last_sync last_sync;
    const struct xf_node *last_call; // what its guard held after its last request
    struct known_launch launches[KNOWN_LAUNCHES];
    struct spans samples; // their nodes are XF_BUSY
    struct spans sleeps;  // and so are these
    struct spans syncs;   // XF_SYNC
};
