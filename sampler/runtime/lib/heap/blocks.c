// The peak is that of the whole process, so one lock orders all changes. Saving each caller's
// share at every new peak would be slow. Instead peaks are numbered, and a caller's share is saved
// when it is about to change for the first time since the latest peak.
#include "blocks.h"

#include "base/system.h"
#include "callpath/call.h"
#include "process/process.h"

enum { FIRST_CAPACITY = 1 << 12 };

static unsigned forks_seen;
static THREAD_LOCAL char this_thread;
static char *lock_holder;
static struct block *table; // open addressing, at most half full
static size_t capacity;
static size_t count;
static bool is_full;
static int64_t held_bytes;
static int64_t peak_bytes;
static int64_t peak_number;

// In a forked child the blocks' sources are in the parent's raw file, and the lock may be held for ever.
static void forget_parent(void) {
    lock_holder = NULL;
    table = NULL;
    capacity = count = 0;
    held_bytes = peak_bytes = peak_number = 0;
    forks_seen = pat_fork_count;
}

// False in a signal handler that has interrupted the holder. Its blocks go unrecorded.
static bool lock(void) {
    if (forks_seen != pat_fork_count)
        forget_parent();
    for (unsigned tries = 1;; tries++) {
        char *holder = NULL;
        if (__atomic_compare_exchange_n(&lock_holder, &holder, &this_thread, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return true;
        if (holder == &this_thread)
            return false;
        if (tries % 64 == 0)
            SYSTEM(sched_yield, 0);
    }
}

static void unlock(void) {
    __atomic_store_n(&lock_holder, NULL, __ATOMIC_RELEASE);
}

static size_t home_of(uintptr_t address) {
    return mix(0, address) & (capacity - 1);
}

static struct block *find(uintptr_t address) {
    size_t slot = home_of(address);
    while (table[slot].address && table[slot].address != address)
        slot = (slot + 1) & (capacity - 1);
    return &table[slot];
}

static bool grow(void) {
    struct block *old = table;
    size_t old_capacity = capacity;
    size_t wanted = capacity ? 2 * capacity : FIRST_CAPACITY;
    struct block *memory = is_full ? NULL : pat_call_map_table(wanted * sizeof *table);
    is_full = !memory;
    if (is_full)
        return false;
    table = memory;
    capacity = wanted;
    for (size_t slot = 0; slot < old_capacity; slot++)
        if (old[slot].address)
            *find(old[slot].address) = old[slot];
    pat_call_unmap_table(old, old_capacity * sizeof *table);
    return true;
}

// Later entries move up into the gap, so that no search stops short at it.
static void erase(size_t gap) {
    size_t mask = capacity - 1;
    for (size_t slot = (gap + 1) & mask; table[slot].address; slot = (slot + 1) & mask) {
        if (((slot - home_of(table[slot].address)) & mask) >= ((slot - gap) & mask)) {
            table[gap] = table[slot];
            gap = slot;
        }
    }
    table[gap] = (struct block){0};
    count--;
}

static void save_share(int64_t *values) {
    values[XF_HEAP_BYTES_AT_PEAK] = values[XF_HEAP_BYTES_HELD];
    values[XF_HEAP_PEAK_NUMBER] = peak_number;
}

static void account(struct block block, int sign) {
    int64_t *values = block.source->values;
    if (values[XF_HEAP_PEAK_NUMBER] != peak_number)
        save_share(values);
    values[XF_HEAP_BLOCKS_HELD] += sign;
    values[XF_HEAP_BYTES_HELD] += sign * (int64_t)block.size;
    held_bytes += sign * (int64_t)block.size;
    if (held_bytes > peak_bytes) {
        peak_bytes = held_bytes;
        peak_number++;
        save_share(values);
    }
}

void blocks_add(struct block block) {
    if (!lock())
        return;
    if (2 * count < capacity || grow()) {
        struct block *entry = find(block.address);
        // The earlier block here was freed by some way that is not wrapped.
        if (entry->address)
            account(*entry, -1);
        else
            count++;
        *entry = block;
        account(block, +1);
    }
    unlock();
}

struct block blocks_remove(void *address) {
    // A process that is not measured has no table, and no fork handler to free the lock in its children.
    if (!address || !__atomic_load_n(&table, __ATOMIC_RELAXED) || !lock())
        return (struct block){0};
    struct block *entry = table ? find((uintptr_t)address) : NULL;
    struct block block = entry ? *entry : (struct block){0};
    if (block.source) {
        account(block, -1);
        erase((size_t)(entry - table));
    }
    unlock();
    return block;
}
