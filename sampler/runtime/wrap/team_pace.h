// Locks, turns and waits for tasks can come every few nanoseconds, where the CPU's counter would cost more than
// they do. While they come so fast, a thread times them on the kernel's coarse clock, which is a plain load. That clock
// moves only at the kernel's tick, so most waits read as nothing and a few as a whole tick. The sum is right
// on average, as that of samples is, but it sees sleep too; and a long wait is right to within a tick.
#pragma once

#include "base/system.h"
#include "control/usage.h"

extern THREAD_LOCAL struct pace {
    unsigned events;
    bool is_rapid;
    uint64_t lap_start;
} team_pace;

// Counts an event, and says whether to spare the counter. The choice must not depend on the tick, or the sum is biased.
static inline bool pace_is_rapid(void) {
    enum { LAP = 64, RAPID_TICKS = 20000 };
    if (__builtin_expect(++team_pace.events % LAP == 0, false)) {
        uint64_t now = ticks();
        team_pace.is_rapid = now - team_pace.lap_start < LAP * RAPID_TICKS;
        team_pace.lap_start = now;
    }
    return team_pace.is_rapid;
}

static inline uint64_t coarse_ns(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return timespec_ns(now);
}

static inline int64_t coarse_ticks_since(uint64_t start_ns) {
    uint64_t now_ns = coarse_ns();
    return __builtin_expect(now_ns <= start_ns, true)
               ? 0
               : (int64_t)(usage_ticks_at(now_ns - start_ns) - usage_ticks_at(0));
}
