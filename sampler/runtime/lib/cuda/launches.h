// The latest launches, by the numbers that CUPTI's records name them by.
#pragma once

#include "device/device.h"

struct launch {
    struct request request;
    uintptr_t to; // of a copy, or 0
    uintptr_t from;
    uint64_t serial; // its place in the order of all, from 1; 0 for one that is not kept
};

// A record may come before the call has returned, so the launch is kept from the call's beginning.
void launches_open(struct launch *launch, uint32_t number);
// The driver's call inside the runtime's may have a number of its own.
void launches_add_number(const struct launch *launch, uint32_t number);
void launches_close(const struct launch *launch, bool has_succeeded);

// Counts an operation of a launch. With no operation, the launch has proved to be no work for a device.
// It is timed unless start_ns is 0.
void launches_report(uint32_t number, struct operation *operation, uint64_t start_ns, uint64_t end_ns);

// Records that CUPTI had no room for.
void launches_count_dropped(uint64_t count);
