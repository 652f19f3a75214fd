// The monotonic clock, worked out from ticks that were read anyway. Reading that clock itself costs three times as
// much. One thread's; it starts as zeros.
#pragma once

#include "base/system.h"

// Unlike clock_ns, it makes no system call.
static inline uint64_t device_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return timespec_ns(now);
}

struct pace {
    struct clocks {
        uint64_t ticks, ns;
    } first, last;  // at which both were read
    uint64_t rate;  // nanoseconds a tick between the two, with 32 bits of fraction
    uint64_t reach; // the ticks after the last for which that rate is trusted
};

// Reads both, and returns the monotonic clock.
uint64_t pace_renew(struct pace *pace);

// For ticks that were read just now.
static inline uint64_t pace_ns(struct pace *pace, uint64_t now_ticks) {
    uint64_t since = now_ticks - pace->last.ticks;
    return since < pace->reach ? pace->last.ns + (since * pace->rate >> 32) : pace_renew(pace);
}
