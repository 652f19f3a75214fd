// The ranks' vote on adding barriers, under PAT_RT_MPI_SYNC=1.
#pragma once

#include <stdbool.h>

// Before MPI_Init and after it. The second is false in a rank that has cast none.
bool ballot_cast(void);
bool ballot_is_unanimous(unsigned size);
