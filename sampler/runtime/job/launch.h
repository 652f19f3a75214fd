// This process's rank in a parallel job.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct launch {
    const char *launcher; // NULL for a serial run
    unsigned rank;
    unsigned size;       // 0 when the launcher does not say
    bool is_on_one_node; // false when it does not say
    bool shares_file;    // with the other ranks of its node; job.c decides
    uint64_t job;        // the same for all ranks; 0 when they cannot tell. Another run seldom has it too
    uint64_t node;       // which of the job's daemons started this rank
    uint64_t daemon;     // differs between two runs whose job and node agree; 0 when nothing tells
};

struct launch launch_identify(void);

// A digest of the launchers' variables. It is the same in a rank and in what the rank starts,
// unless that goes through a launcher again.
uint64_t launch_fingerprint(void);

// Whether the parent has this rank too, as a script has, which may run the program again. A signal handler may call it.
bool launch_is_through_script(const struct launch *launch);
