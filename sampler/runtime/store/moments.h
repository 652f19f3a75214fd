// When a thread's samples fell, in bounded space. xf.h describes the records.
#pragma once

#include "store/store.h"

enum { MOMENT_RECORDS = 16, MAX_MOMENTS = MOMENT_RECORDS * XF_MOMENTS_PER_RECORD };

struct moments {
    struct xf_moments *records[MOMENT_RECORDS];
    unsigned count;
    unsigned level;
    uint64_t waiting; // samples that no moment stands for yet
};

void moments_add(struct moments *moments, struct xf_thread *thread, const struct xf_node *node, uint64_t samples,
                 uint64_t elapsed_ns);
