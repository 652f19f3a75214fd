// A thread's part in recording wrapped calls, which callpath/call.c does.
#pragma once

#include "base/space.h"
#include "store/tree.h"
#include "unwind/python.h"

struct wrapped;

// Calls that may come millions of times a second. Each sort has its own share of PAT_RT_OVERHEAD_LIMIT.
enum frequent { FREQUENT_POLL, FREQUENT_MESSAGE, FREQUENT_LIBRARY, FREQUENT_SORTS };

// An untimed poll, which may be repeated for a while before its callers are checked again.
struct repeat {
    const struct wrapped *wrapped;
    uintptr_t cfa;
    uintptr_t return_address;
    struct xf_node *node;
    // Where the innermost traced call is kept, and what it was: the poll's time is taken out of that one's.
    struct xf_node *const *holder_slot;
    const struct xf_node *holder;
};

// An untimed call, whose like may be made before its callers are looked up.
struct precedent {
    uintptr_t cfa;
    uintptr_t return_address;
    struct xf_node *node;
};

// The wrapped call that a thread is in. The sampling handler reads and writes this too.
struct guard {
    uintptr_t cfa; // the wrapper's, or 0 outside any call
    uintptr_t return_address;
    struct xf_node *node;
    bool is_untimed;
    bool is_logged;                     // its beginning is in the log
    bool is_poll;                       // these three are set only then, and for a request to a device
    int64_t began, ended;               // on the window's clock; ended is 0 until that has been stopped
    bool is_over_limit[FREQUENT_SORTS]; // until a later sample
    uint64_t timed_calls[FREQUENT_SORTS];
    bool has_hidden_call; // one was made from inside this one
    int repeats_left;
    struct repeat repeat;
    struct precedent precedent;
    int64_t slept; // the ticks of all the sleeps outside such calls
};

enum { CHECKED_FRAMES = 40, FIRST_KNOWN_SETS = 2, MOST_KNOWN_SETS = 64, KNOWN_WAYS = 4 };

// A stack that has been seen before, and the call made from it.
struct known_stack {
    uintptr_t cfa;
    const struct wrapped *wrapped;
    uint64_t situation;
    struct xf_node *node;
    unsigned frame_count;
    struct {
        const uintptr_t *slot;
        uintptr_t address;
    } returns[CHECKED_FRAMES];
};

// It starts as zeros.
struct callers {
    struct guard guard;
    uint64_t sampled_ticks; // the thread's CPU time, as far as samples tell
    struct tree tree;
    unsigned evictions;
    unsigned set_count;                      // a power of two, or 0 before the first call
    struct known_stack (*known)[KNOWN_WAYS]; // the start of space
    struct space space;
    struct readable_pages python_pages; // since the last sample
};
