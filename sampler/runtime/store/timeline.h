// When a thread's samples fell, in bounded space. xf.h describes the records.
#pragma once

#include "store/store.h"

enum { TIMELINE_RECORDS = 16, MAX_TIMED_SAMPLES = TIMELINE_RECORDS * XF_SAMPLES_PER_RECORD };

struct timeline {
    struct xf_timeline *records[TIMELINE_RECORDS];
    unsigned count;
    unsigned level;
    uint64_t waiting; // samples that no timed sample stands for yet
};

void timeline_add(struct timeline *timeline, struct xf_thread *thread, const struct xf_node *node, uint64_t samples,
                  uint64_t elapsed_ns);
