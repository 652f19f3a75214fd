// What a call of OpenSHMEM moves, and whom it meets, as its name and its arguments tell.
#pragma once

#include "callpath/call.h"

// Arguments go by their position among those in general registers and then on the stack, from 1; 0 means none.
struct shmem_call {
    uint8_t element_size; // 0 if it moves nothing
    uint8_t count;        // with none there is one element
    uint8_t peer;
    uint8_t root;
    uint8_t set; // the start, stride and size of the PEs that take part
    uint8_t team;
    bool has_int_count;
    bool has_context;
    bool is_to_each; // it sends its count to each PE that takes part
    bool is_wait;    // it does nothing else
    bool may_block;
};

enum { SHMEM_ARGUMENTS = 9 };

struct shmem_call shmem_describe(const char *name);

// Records the message of a call that has begun. Returns the node for its set of PEs, or NULL.
struct xf_node *shmem_record(const struct shmem_call *shape, struct xf_node *call, const uintptr_t arguments[]);
