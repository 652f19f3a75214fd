#include "ranges.h"

#include <stdlib.h>
#include <string.h>

#include "device/brief_lock.h"

// In the order of their starts.
struct ranges {
    struct brief_lock lock;
    struct range *list;
    size_t count;
    size_t capacity;
};

struct ranges mappings, shared_memory;

// How many start at or before an address.
static size_t count_up_to(const struct ranges *ranges, const char *address) {
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges->list[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool make_room(struct ranges *ranges) {
    if (ranges->count < ranges->capacity)
        return true;
    size_t capacity = 2 * ranges->capacity + 16;
    struct range *list = realloc(ranges->list, capacity * sizeof *list);
    if (list) {
        ranges->list = list;
        ranges->capacity = capacity;
    }
    return list != NULL;
}

void ranges_add(struct ranges *ranges, struct range range) {
    brief_lock_take(&ranges->lock);
    if (make_room(ranges)) {
        size_t at = count_up_to(ranges, range.start);
        memmove(ranges->list + at + 1, ranges->list + at, (ranges->count++ - at) * sizeof range);
        ranges->list[at] = range;
    }
    brief_lock_release(&ranges->lock);
}

struct range ranges_remove(struct ranges *ranges, const void *start) {
    struct range range = {0};
    brief_lock_take(&ranges->lock);
    size_t after = count_up_to(ranges, start);
    if (after && ranges->list[after - 1].start == start) {
        range = ranges->list[after - 1];
        memmove(ranges->list + after - 1, ranges->list + after, (ranges->count-- - after) * sizeof range);
    }
    brief_lock_release(&ranges->lock);
    return range;
}

bool ranges_hold(struct ranges *ranges, const void *address) {
    if (ranges_are_empty(ranges))
        return false;
    brief_lock_take(&ranges->lock);
    size_t after = count_up_to(ranges, address);
    bool holds =
        after && (size_t)((const char *)address - ranges->list[after - 1].start) < ranges->list[after - 1].size;
    brief_lock_release(&ranges->lock);
    return holds;
}

bool ranges_are_empty(const struct ranges *ranges) {
    return __atomic_load_n(&ranges->count, __ATOMIC_RELAXED) == 0;
}
