// When a process gets its raw file.
#pragma once

#include <stdbool.h>

// A child gets its raw file only once it has something to keep, so that a script's thousand short
// commands leave none. So does a process that PAT_RT_MIN_TIME may yet find too short. This gives
// it the file; false when it cannot have one. The sampling handler may call it.
bool raw_file_attach(void);

// The same, as the process starts. The mapping may fault from the first, and guard_faults is called just before it.
bool raw_file_attach_at_start(void (*guard_faults)(void));

// Brings the file in the experiment directory up to date.
void raw_file_flush(void);
