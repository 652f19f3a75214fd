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

// Before the call, waits until only one partner is missing. Returns an error that the call would have met, or 0.
int arrivals_watch(struct arrivals *arrivals, const struct timing *timing);

// After it, makes inactive those transfers that did not keep it.
void arrivals_keep_late(struct arrivals *arrivals);
