// The start and end of MPI, and telling the wait in a collective from the transfer.
#pragma once

#include "function.h"

// Whether this rank was asked for barriers before collectives. If so, every call goes through run_with_barrier.
extern bool sync_is_asked;
extern bool sync_is_agreed; // by all ranks

runner run_with_barrier;
