// Where a digest may go: to the standard error that the job began with, and never to one that a script has put in its
// place. This needs no C library, since libpat-monitor.so has it too.
#pragma once

#include <stdbool.h>

#define JOB_STDERR_VARIABLE "PAT_RT_OUTLET"

// Learns which file that is, as the process starts. Returns an assignment for its environment, or NULL if that is up to
// date. is_asked says that the user has asked for the digest of this very command.
char *job_stderr_find(const char *executable, bool is_asked);

// Returns a descriptor for the digest, or a negative number when it has nowhere to go.
long job_stderr_open(void);
