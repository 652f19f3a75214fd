// Starting the program over, before it has done anything. It keeps its pid, name, descriptors and signals.
// This needs no C library, since libpat-monitor.so has it too.
#pragma once

#include <stdbool.h>

// Whether the process can start over unnoticed, by the path that it was started by.
bool reexec_is_possible(void);

// Puts what is added before the present value of LD_PRELOAD, which edit may then change, and appends the other
// assignments, which end with NULL. Returns only if it fails.
void reexec(const char *added, void (*edit)(char *preloaded), char *const others[]);
