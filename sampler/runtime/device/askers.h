// Whether a file that asks for a variable is a runtime that would take Pat's library, and say nothing of it. Kokkos and
// NVTX are mostly linked statically, so neither a file's name nor its symbols tell; the messages in it do.
#pragma once

#include <stdbool.h>

#include "base/interpose.h"

// name is the asker's own text of the variable's name.
typedef bool suitability(const char *name);

suitability kokkos_suits, early_kokkos_suits, nvtx_suits;

// From Pat's tool, as NVTX 3 starts it. In a stripped file only NVTX itself can find a tool that is linked in, so there
// this has it start once more, with no answer from Pat, and is true.
EXPORT bool pat_nvtx_start_alone(unsigned *state, void (*start)(const void *reserved));
