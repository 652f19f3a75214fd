// The experiment directory, on which the ranks of a job agree without a message.
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "job/launch.h"

// Absolute, once the process has entered it or inherited it.
extern char experiment_directory[PATH_MAX];

// Settles on a name, while the working directory is still the job's.
void directory_choose(const struct launch *launch);
void directory_prefer(const char *path);

// Finds or makes this job's directory, creates the rank's raw file in it, empty, and counts the
// rank as running. The file may be a member of its node's. Warns and returns false on failure. The sampling handler may
// call it.
bool directory_enter(const struct launch *launch, char raw_file[PATH_MAX]);

// For a process whose parent, or earlier program, has entered.
void directory_inherit(uint64_t job, unsigned rank, unsigned size);

// Creates the raw file of a further process of the rank. Returns 0 or a negative errno.
long directory_add_process(char raw_file[PATH_MAX]);

// Opens, to append, the file that the rank's brief children share. Returns a descriptor or a negative errno.
long directory_open_brief_file(void);

// Keeps out every rank that has not entered yet.
void directory_close(void);

// Counts the rank as done. True for the one that leaves last.
bool directory_leave(void);

// Removes the directory, which holds only raw files.
void directory_discard(void);
