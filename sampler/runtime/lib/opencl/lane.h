// A list of commands, oldest first, which one thread adds to while another takes from it, with no lock. Those that were
// taken stay at its front, and are used again.
#pragma once

#include <stdlib.h>

#include "queues.h"

struct command {
    handle event;
    struct device *device;
    bool is_in_order;
    struct request request;
    struct command *next;
};

// It starts as zeros.
struct lane {
    struct command *spare; // the front
    struct command *taken; // the last that was
    struct command *last;
};

static inline struct command *command_after(const struct command *command) {
    return command ? __atomic_load_n(&command->next, __ATOMIC_ACQUIRE) : NULL;
}

static inline struct command *lane_first(const struct lane *lane) {
    return command_after(__atomic_load_n(&lane->taken, __ATOMIC_ACQUIRE));
}

static inline void lane_take_up_to(struct lane *lane, struct command *command) {
    __atomic_store_n(&lane->taken, command, __ATOMIC_RELEASE);
}

// A command to fill in for lane_add, or NULL.
static inline struct command *lane_make_room(struct lane *lane) {
    if (!lane->last)
        lane_take_up_to(lane, lane->spare = lane->last = calloc(1, sizeof *lane->last));
    struct command *command = lane->spare;
    if (command == __atomic_load_n(&lane->taken, __ATOMIC_ACQUIRE))
        return command ? malloc(sizeof *command) : NULL;
    lane->spare = command->next;
    return command;
}

static inline void lane_add(struct lane *lane, struct command *command) {
    __atomic_store_n(&command->next, NULL, __ATOMIC_RELAXED);
    __atomic_store_n(&lane->last->next, command, __ATOMIC_RELEASE);
    lane->last = command;
}
