// Counting what a wrapped call sends.
#pragma once

#include "callpath/call.h"

struct message {
    int64_t bytes;
    int peer; // a world rank, or -1
};

static inline void count_message(struct xf_node *node, int64_t bytes) {
    node->values[XF_MESSAGE_COUNT]++;
    node->values[XF_MESSAGE_BYTES] += bytes;
}

// A bin holds 16 times the sizes of the one before: up to 16 bytes, 256, 4 KiB, and so on. Returns the node, or NULL.
static inline struct xf_node *record_message(struct xf_node *call, struct message message) {
    const uint64_t last_bin = 6;
    uint64_t bin = (uint64_t)(63 - __builtin_clzll((uint64_t)message.bytes | 1)) / 4;
    uint64_t key = (bin < last_bin ? bin : last_bin) << 32 | (uint32_t)(message.peer + 1);
    struct xf_node *node = pat_call_detail(call, XF_MESSAGES, key, XF_MESSAGES_VALUES);
    if (node)
        count_message(node, message.bytes);
    return node;
}
