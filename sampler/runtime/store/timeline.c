#include "store/timeline.h"

#include "base/system.h"

static struct xf_timed_sample *sample_at(struct timeline *timeline, unsigned index) {
    return &timeline->records[index / XF_SAMPLES_PER_RECORD]->samples[index % XF_SAMPLES_PER_RECORD];
}

static void put(struct timeline *timeline, unsigned index, struct xf_timed_sample sample) {
    sample.level = timeline->level;
    __atomic_store(sample_at(timeline, index), &sample, __ATOMIC_RELEASE);
}

// Chance picks one of each pair, so that a program with a rhythm of its own is not misjudged.
static void thin(struct timeline *timeline, struct xf_thread *thread) {
    timeline->level++;
    for (unsigned i = 0; i < MAX_TIMED_SAMPLES / 2; i++)
        put(timeline, i, *sample_at(timeline, 2 * i + (mix(timeline->level, i) >> 63)));
    timeline->count = MAX_TIMED_SAMPLES / 2;
    __atomic_store_n(&thread->timed_sample_count, timeline->count, __ATOMIC_RELEASE);
}

static bool make_room(struct timeline *timeline, struct xf_thread *thread) {
    struct xf_timeline **record = &timeline->records[timeline->count / XF_SAMPLES_PER_RECORD];
    struct writer writer = {.thread = store_id(thread)};
    if (!*record && store_has_room(ROOM_FOR_STACKS) && (*record = store_reserve(&writer, XF_TIMELINE, sizeof **record)))
        store_commit(&writer, &(*record)->record);
    return *record != NULL;
}

void timeline_add(struct timeline *timeline, struct xf_thread *thread, const struct xf_node *node, uint64_t samples,
                  uint64_t elapsed_ns) {
    struct xf_timed_sample sample = {.node = store_id(node), .centisecond = elapsed_ns / (10 * MILLISECOND)};
    for (timeline->waiting += samples; timeline->waiting >> timeline->level;) {
        timeline->waiting -= 1ull << timeline->level;
        if (!make_room(timeline, thread))
            continue;
        put(timeline, timeline->count++, sample);
        __atomic_store_n(&thread->timed_sample_count, timeline->count, __ATOMIC_RELEASE);
        if (timeline->count == MAX_TIMED_SAMPLES)
            thin(timeline, thread);
    }
}
