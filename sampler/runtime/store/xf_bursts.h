// What the twins of traced code have logged in one burst.
//
// An event is a place in a twin, as the process saw it, and unless that is a mark, a value: the part of a memory
// operand's address that comes from registers. A mark is the start of a block, or the way back from a call.
//
// Events are stored as their differences from a guess. A place's key is its address, doubled, plus 1 for a mark. Each
// key shares a row of a table, which starts as zeros, with those that have the same xf_guess_index. A key is guessed to
// be as far from the last one as it was the last time. A value is guessed to be the last of its row plus the step,
// which is the latest change to have come twice running; or while the row has none, to be the last value of all.
//
// The bytes are varints, as in Protocol Buffers. Each group is the number of events that were guessed right, then the
// next event's key less its guess and, unless it is a mark, its value less its guess; those two as sint64.
#pragma once

#include "store/xf.h"

enum { XF_GUESSES = 2048, XF_MOST_EVENTS = 8191, XF_PACED_TRIPS = 16384 };

struct xf_guess {
    uint64_t value;
    int32_t to_next_key;
    int16_t step;
    int16_t change;
};

static inline unsigned xf_guess_index(uint64_t key) {
    return key / 32 % XF_GUESSES;
}

struct xf_burst {
    struct xf_record record;
    uint32_t event_count;
    uint32_t weight;  // how many samples it stands for
    xf_id node;       // the innermost timed call or hit as it began, or 0
    uint64_t cost_ns; // of the thread's CPU time
    // What the next XF_PACED_TRIPS trips of any loops took, at nearly full speed; 0 if they did not come.
    uint64_t pace_ticks;
    uint8_t bytes[];
};
