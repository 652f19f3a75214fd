// A program may set Kokkos's callbacks itself. Loading a tool drops those, and in a stripped program no symbol leads to
// them. But they are pointers to code in the zeroed data of Kokkos's file, and once Pat's tool is loaded, the place of
// its own first callback tells which of all such pointers they were.
#pragma once

#include "base/interpose.h"

// Before the tool is loaded, for the file that holds this address.
void kokkos_remember_callbacks(const void *address);

// From the tool's kokkosp_init_library, which is given. If the program had callbacks, this puts them back, and returns
// its counterpart of that one, or else NULL.
EXPORT void *pat_kokkos_restore_callbacks(const void *own);

void kokkos_warn_of_other_tool(void);
