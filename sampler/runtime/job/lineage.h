// What a measured process tells the programs that it starts, through PAT_RT_PARENT, so that
// those that have the runtime join its experiment.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LINEAGE_VARIABLE "PAT_RT_PARENT"

struct lineage {
    uint64_t job;
    uint64_t rank;
    uint64_t size;
    uint64_t first_pid;    // of the rank's first process
    const char *directory; // empty when the rank does not record
};

// False when there is none, or a launcher has come between and so this is a job of its own.
bool lineage_read(struct lineage *lineage);

// Sets the variable, at first to nothing.
void lineage_start(void);
// Changes it in place, so the sampling handler may call it.
void lineage_pass_on(const struct lineage *lineage);
