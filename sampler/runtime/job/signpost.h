// How ranks that were started in different folders come to one experiment directory.
#pragma once

#include <limits.h>

#include "job/launch.h"

#define SIGNPOST ".pat-job-"

// Settles on where the job's ranks that ask for a directory of this name look, while the environment is the job's.
void signpost_choose(const struct launch *launch, uint64_t name);

// Empty when there is none.
extern char signpost[PATH_MAX];

// Points the others to this path, or else fills in where an earlier rank has pointed, and returns true.
bool signpost_meet(const char *own, char other[PATH_MAX]);
