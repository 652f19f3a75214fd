// The OpenMP teams that a thread is in, which wrap/team.c keeps.
#pragma once

#include "store/tree.h"
#include "unwind/modules.h"

// Regions nested deeper than this count as the work of the one around them.
enum { MAX_TEAM_DEPTH = 16 };

struct membership {
    xf_id region;          // an XF_PARALLEL; 0 when the region is not measured
    struct xf_node *share; // this thread's XF_SHARE in it, once it has joined
    struct xf_node *wait;  // the XF_CALL that takes its present wait, in a traced run
    uint64_t start;        // when this thread started the team
    bool is_alone;
    bool is_waiting; // in a barrier, or done with the body
    bool is_in_task; // an explicit one, which is work even inside a barrier
};

// It starts as zeros.
struct teams {
    unsigned depth;                               // of the teams that this thread has started
    struct membership levels[MAX_TEAM_DEPTH + 1]; // the first is its part as a worker
    struct tree shares;
    const struct module *last_module;
};
