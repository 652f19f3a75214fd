// Memory that OpenCL has handed to the host: mappings, and shared virtual memory.
#pragma once

#include <stdbool.h>

#include "api.h"

struct range {
    const char *start;
    size_t size;
    bool is_written; // a mapping's bytes go back when it ends
};

struct ranges;
extern struct ranges mappings, shared_memory;

void ranges_add(struct ranges *ranges, struct range range);
// Its size is 0 if there was none.
struct range ranges_remove(struct ranges *ranges, const void *start);
bool ranges_hold(struct ranges *ranges, const void *address);
bool ranges_are_empty(const struct ranges *ranges);
