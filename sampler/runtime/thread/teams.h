// The OpenMP teams that a thread is in, which wrap/team.c keeps.
#pragma once

#include <pthread.h>

#include "store/tree.h"
#include "unwind/modules.h"

// Regions nested deeper than this count as the work of the one around them.
enum { MAX_TEAM_DEPTH = 16 };

enum team_state {
    TEAM_WORKING, // in the body or in a task
    TEAM_WAITING, // at a barrier, or for tasks
    TEAM_QUEUING, // for a lock, or for its turn
    TEAM_DONE,    // with the body
    // Added to a wait that is timed on the coarse clock.
    TEAM_COARSE = 4,
};

// What libgomp passes to the threads of a team in the place of the body's data.
struct gomp_region {
    uintptr_t first_word; // of that data, which GOMP_parallel_reductions reads
    void (*body)(void *data);
    void *data;
    const struct openmp_runtime *runtime;
    const struct openmp_runtime *outer_runtime;
    pthread_t starter;
    xf_id node;
};

struct membership {
    xf_id region; // an XF_PARALLEL; 0 when the region is not measured
    enum team_state state;
    struct xf_node *share; // this thread's XF_SHARE in it, once it has joined
    struct xf_node *wait;  // the XF_CALL that takes its present wait, in a traced run
    uint64_t start;        // when this thread started the team
    uint64_t since;        // when its present wait began, on that wait's clock
    bool is_alone;
    bool is_outermost; // the thread started it, and is no worker of another
    bool is_logged;    // the beginning of its part is in the log, and no end
    bool is_wait_logged;
};

// It starts as zeros.
struct teams {
    unsigned depth;                               // of the teams that this thread has started
    struct membership levels[MAX_TEAM_DEPTH + 1]; // the first is its part as a worker
    struct gomp_region started[MAX_TEAM_DEPTH];   // by GOMP_parallel_start, which returns while they last
    struct tree shares;
    const struct module *last_module;
};
