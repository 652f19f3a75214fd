// Which requests kept an MPI_Waitall.
#pragma once

#include "transfers.h"

struct arrivals {
    int count;
    const word *handles;
    struct transfer *transfers; // each gets the round in which it arrived
    int rounds;                 // 0 if they were not watched
    int notable;                // the last round that took long
    uint64_t longest, latest;   // the ticks of the longest round, and those at the end of the latest
};

// Makes the call.
int arrivals_wait(struct arrivals *arrivals, const struct invocation *invocation, const struct timing *timing);

// After it, makes inactive those transfers that did not keep it.
void arrivals_keep_late(struct arrivals *arrivals);
