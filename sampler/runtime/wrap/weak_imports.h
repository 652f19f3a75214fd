// Weak references to MPI functions that only Pat's wrappers have.
#pragma once

#include <stdbool.h>

#include "base/interpose.h"

// Clears those of the module with code at this address, which the loader has bound but not yet initialised.
void weak_imports_clear_absent(const void *code);

// Defined by the wrappers. True when the address is a wrapper, and the MPI that is loaded has no such function.
EXPORT bool pat_mpi_lacks(const char *name, const void *address);
