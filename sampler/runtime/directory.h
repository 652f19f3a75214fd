// The experiment directory, on which the ranks of a job agree without a message.
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "launch.h"

// Absolute, once one of the next two has set it.
extern char experiment_directory[PATH_MAX];

// Finds or makes this job's directory, creates the rank's raw file in it, empty, and counts the
// rank as running. Warns and returns false on failure.
bool directory_enter(const struct launch *launch, char raw_file[PATH_MAX]);

// Creates the raw file of a further process of a rank. Returns 0 or a negative errno.
long directory_add_process(unsigned rank, char raw_file[PATH_MAX]);

// Counts the rank as done. True for the one that leaves last.
bool directory_leave(void);
