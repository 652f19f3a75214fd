// This process's place in a parallel job.
#pragma once

#include <stdint.h>

struct launch {
    const char *launcher; // NULL for a serial run
    unsigned rank;
    unsigned size; // 0 when the launcher does not say
    uint64_t job;  // the same for all ranks, and different for each run; 0 when they cannot tell
};

struct launch launch_identify(void);

// A digest of the launchers' variables. It is the same in a rank and in what the rank starts,
// unless that goes through a launcher again.
uint64_t launch_fingerprint(void);
