// Address space is not free: ulimit -v counts every mapping, touched or not, and mlockall refuses a process whose
// mappings exceed ulimit -l. So room to grow is not reserved. The runtime's memory lies in a zone terabytes below the
// place where the kernel is putting mappings, and there a space just leaves a gap after itself. Nothing is ever mapped
// by force: should the program come to use a gap, that space grows no more.
#include "base/space.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "base/system.h"

struct lock space_lock;
static uintptr_t zone_start;
static uintptr_t zone_end;
static size_t mapped_size;

static long map_near(uintptr_t hint, size_t size) {
    return SYSTEM(mmap, hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

// Where the kernel puts a page that is asked for at this address.
static uintptr_t try_address(uintptr_t hint) {
    long address = map_near(hint, MEMORY_PAGE);
    if (address < 0)
        return 0;
    SYSTEM(munmap, address, MEMORY_PAGE);
    return (uintptr_t)address;
}

// Sanitizers keep most of the address space for themselves, so a nearer place may have to do.
static uintptr_t find_zone(void) {
    const uintptr_t farthest = (uintptr_t)1 << 44, nearest = (uintptr_t)1 << 30;
    uintptr_t usual = try_address(0);
    for (uintptr_t distance = farthest; distance >= nearest; distance /= 2)
        if (distance < usual && try_address(usual - distance) == usual - distance)
            return usual - distance;
    return usual + farthest;
}

static char *begin(size_t size, size_t most) {
    if (!zone_start)
        zone_start = zone_end = find_zone();
    long address = map_near(zone_end, size);
    if (address < 0)
        return NULL;
    zone_end += most;
    // After mlockall(MCL_FUTURE) it would use up the program's ulimit -l. What it grows by is not locked either.
    SYSTEM(munlock, address, size);
    // One touched byte must not bring in a huge page.
    SYSTEM(madvise, address, size, MADV_NOHUGEPAGE);
    return (char *)address;
}

// This serves a mapped file as well.
static bool extend(const struct space *space, size_t size) {
    return SYSTEM(mremap, space->start + space->size - MEMORY_PAGE, MEMORY_PAGE, MEMORY_PAGE + size - space->size, 0) >=
           0;
}

void *space_grow(struct space *space, size_t size, size_t most) {
    if (size > most)
        return NULL;
    if (size <= space_size(space))
        return space->start;
    lock_take(&space_lock);
    size = whole_pages(size);
    if (size > space->size && (space->size ? extend(space, size) : !!(space->start = begin(size, whole_pages(most))))) {
        __atomic_fetch_add(&mapped_size, size - space->size, __ATOMIC_RELAXED);
        __atomic_store_n(&space->size, size, __ATOMIC_RELEASE);
    }
    char *start = size <= space->size ? space->start : NULL;
    lock_release(&space_lock);
    return start;
}

void *map_memory(size_t size) {
    return space_grow(&(struct space){0}, size, size);
}

void unmap_memory(void *start, size_t size) {
    if (start && SYSTEM(munmap, start, size) == 0)
        __atomic_fetch_sub(&mapped_size, whole_pages(size), __ATOMIC_RELAXED);
}

size_t space_allowance(void) {
    enum { SHARE = 64 };
    uint64_t addresses = resource_limit(RLIMIT_AS), data = resource_limit(RLIMIT_DATA);
    return (addresses < data ? addresses : data) / SHARE / MEMORY_PAGE * MEMORY_PAGE;
}

bool space_is_scarce(void) {
    const size_t always_allowed = 1 << 20;
    size_t size = __atomic_load_n(&mapped_size, __ATOMIC_RELAXED);
    return size > always_allowed && size > space_allowance();
}

bool space_holds(uintptr_t address) {
    return address >= zone_start && address < zone_end;
}
