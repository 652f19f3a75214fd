// What the wrappers of the allocator's functions share.
#pragma once

#include "callpath/call.h"

// Looks up the allocator, the first time. False while that is under way: the loader's own blocks are not the program's.
bool allocator_prepare(void);
// Its part for C++.
void operators_prepare(void);

#define ALLOCATOR_BEGIN(name)                                                                                          \
    ({                                                                                                                 \
        static struct wrapped wrapped = {name, "HEAP", 0, 0};                                                          \
        struct call begun = allocator_prepare() ? pat_call_enter(&wrapped, ANCHOR()) : (struct call){0};               \
        call_start_frequent_clock(begun, FREQUENT_LIBRARY);                                                            \
        begun;                                                                                                         \
    })

// Ends a call that gave this block, or NULL.
void end_allocation(struct call call, void *address, size_t size);
