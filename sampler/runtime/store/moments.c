#include "store/moments.h"

#include "base/system.h"

static struct xf_moment *moment_at(struct moments *moments, unsigned index) {
    return &moments->records[index / XF_MOMENTS_PER_RECORD]->moments[index % XF_MOMENTS_PER_RECORD];
}

static void put(struct moments *moments, unsigned index, struct xf_moment moment) {
    moment.level = moments->level;
    __atomic_store(moment_at(moments, index), &moment, __ATOMIC_RELEASE);
}

// Chance picks one of each pair, so that a program with a rhythm of its own is not misjudged.
static void thin(struct moments *moments, struct xf_thread *thread) {
    moments->level++;
    for (unsigned i = 0; i < MAX_MOMENTS / 2; i++)
        put(moments, i, *moment_at(moments, 2 * i + (mix(moments->level, i) >> 63)));
    moments->count = MAX_MOMENTS / 2;
    __atomic_store_n(&thread->moment_count, moments->count, __ATOMIC_RELEASE);
}

static bool make_room(struct moments *moments, struct xf_thread *thread) {
    struct xf_moments **record = &moments->records[moments->count / XF_MOMENTS_PER_RECORD];
    struct writer writer = {.thread = store_id(thread)};
    if (!*record && store_has_room(ROOM_FOR_STACKS) && (*record = store_reserve(&writer, XF_MOMENTS, sizeof **record)))
        store_commit(&writer, &(*record)->record);
    return *record != NULL;
}

void moments_add(struct moments *moments, struct xf_thread *thread, const struct xf_node *node, uint64_t samples,
                 uint64_t elapsed_ns) {
    struct xf_moment moment = {.node = store_id(node), .centisecond = elapsed_ns / (10 * MILLISECOND)};
    for (moments->waiting += samples; moments->waiting >> moments->level;) {
        moments->waiting -= 1ull << moments->level;
        if (!make_room(moments, thread))
            continue;
        put(moments, moments->count++, moment);
        __atomic_store_n(&thread->moment_count, moments->count, __ATOMIC_RELEASE);
        if (moments->count == MAX_MOMENTS)
            thin(moments, thread);
    }
}
