// The blocks that the program holds, and the calls that they came from.
#pragma once

#include "store/xf.h"

#include <stddef.h>

struct block {
    uintptr_t address;
    size_t size;
    struct xf_node *source; // XF_HEAP
};

// Counts the block as held.
void blocks_add(struct block block);

// Counts the block at this address as freed, and returns it. Its source is NULL when it was not known.
struct block blocks_remove(void *address);
