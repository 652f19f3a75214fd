// Whether a file that asks for a variable is a runtime that would take Pat's library, and say nothing of it. Kokkos and
// NVTX are mostly linked statically, so neither a file's name nor its symbols tell; the messages in it do.
#pragma once

#include <stdbool.h>

// name is the asker's own text of the variable's name.
typedef bool suitability(const char *name);

suitability kokkos_suits, early_kokkos_suits, nvtx_suits;
