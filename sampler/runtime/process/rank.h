// What the MPI wrappers, which are a library of their own, need of the process.
#pragma once

#include <stdbool.h>

#include "base/interpose.h"

// Keeps a remark for the report. A warning is printed as well.
EXPORT void pat_rank_note(const char *text);
EXPORT void pat_rank_warn(const char *text);

// Called before MPI_Init. True when the user has asked for a barrier before each collective.
EXPORT bool pat_rank_prepare(void);

// Called after MPI_Init, with what MPI says.
// True when every rank will call those barriers. The answer is the same in all.
EXPORT bool pat_rank_join(unsigned rank, unsigned size);

// Called for MPI_Pcontrol.
EXPORT void pat_rank_control(int level);
