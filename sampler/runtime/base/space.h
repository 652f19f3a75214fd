// The runtime's own memory. All of it is zeroed, and a signal handler may ask for it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// NULL on failure.
void *map_memory(size_t size);
void unmap_memory(void *start, size_t size);

// Memory that grows without moving, and takes only the address space that it has grown to. It starts as zeros.
struct space {
    char *start;
    size_t size;
};

// Makes the first size bytes usable, and returns the start, or NULL. most is the same in every call.
void *space_grow(struct space *space, size_t size, size_t most);

static inline size_t space_size(const struct space *space) {
    return __atomic_load_n(&space->size, __ATOMIC_ACQUIRE);
}

// Whether the runtime has had its share of a limit on address space or on data.
bool space_is_scarce(void);

// That share.
size_t space_allowance(void);

bool space_holds(uintptr_t address);

// A fork holds it.
extern struct lock space_lock;
