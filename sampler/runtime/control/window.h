// The part of a run that is recorded.
//
// Calls are timed by a clock that stands still while the window is closed, so a call that spans a pause
// needs no care. Nothing tells a process of a command, since a signal would cut short its sleeps. It looks
// whenever it is about to record, and what it finds takes effect from the moment that it was given.
#pragma once

// Offsets for the assembly. window.c checks them.
#define WINDOW_COMMANDS 0
#define WINDOW_PLAIN 8
#define WINDOW_DUE 16
#define WINDOW_LAG 24

#ifndef __ASSEMBLER__

#include "base/interpose.h"
#include "base/system.h"
#include "store/store.h"

#define NEVER UINT64_MAX

struct window {
    const volatile uint64_t *commands; // how many pat-ctl has given to this rank
    uint64_t plain;                    // how many have been obeyed, or NEVER while the window is closed
    uint64_t due_ticks;                // no later than the next change that is planned
    uint64_t lag;                      // of the clock behind the CPU's, while it runs
    uint64_t stopped_at;               // the clock, while it stands
    uint64_t obeyed;
    bool is_open;
};

EXPORT extern struct window pat_window;

// Obeys new commands and makes the changes that are due. A signal handler or a probe may call it.
EXPORT void pat_window_catch_up(void);

static inline bool window_is_behind(void) {
    return *pat_window.commands != pat_window.obeyed ||
           (pat_window.due_ticks != NEVER && ticks() >= pat_window.due_ticks);
}

static inline bool window_is_open(void) {
    if (__builtin_expect(window_is_behind(), false))
        pat_window_catch_up();
    return __atomic_load_n(&pat_window.is_open, __ATOMIC_ACQUIRE);
}

// It is false too once the process is ending, or cannot be measured.
static inline bool window_is_recording(void) {
    return window_is_open() && store_is_recording();
}

// probe.S does the same.
static inline int64_t window_clock(void) {
    if (__builtin_expect(*pat_window.commands == __atomic_load_n(&pat_window.plain, __ATOMIC_ACQUIRE), true)) {
        uint64_t now = ticks();
        if (__builtin_expect(now < pat_window.due_ticks, true))
            return (int64_t)(now - pat_window.lag);
    }
    return (int64_t)(window_is_open() ? ticks() - pat_window.lag : pat_window.stopped_at);
}

// The ticks at which the clock gave a reading, just now.
static inline uint64_t window_ticks_at(int64_t clock) {
    return __builtin_expect(pat_window.is_open, true) ? (uint64_t)clock + pat_window.lag : ticks();
}

// Ends a time that is kept as XF_TICKS is. A pause that was found late has set the clock back a little,
// and a total below zero would be taken for a call that is still open.
static inline void stop_clock(int64_t *time, int64_t now) {
    *time = *time + now < 0 ? 0 : *time + now;
}

// For control.c, one thread at a time. The moment is on the monotonic clock, and not in the future.
void window_switch(bool opens, uint64_t at_ns);

// In a forked child, whose clocks have begun again.
void window_restart(void);

#endif
