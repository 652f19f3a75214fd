// Libraries that are known by name, and timing the calls from the program into the groups that -g names.
#pragma once

#include "base/interpose.h"
#include "unwind/modules.h"

// Whether a module, which may be NULL, is an OpenMP runtime.
bool library_is_openmp(const struct module *module);
// tables.IsMPILibrary reads the same list.
EXPORT bool pat_library_is_mpi(const char *path);

// Whether one of the shell patterns of a list matches.
bool name_matches_any(const char *patterns, const char *name);

// Redirects the calls of modules that are new. It needs all modules relocated, so it is for
// start-up and for a library's initialisation alone.
void libraries_redirect_calls(void);
