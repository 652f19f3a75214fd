// Monitor mode: the runtime is in every program of a job, and no user has asked for it.
#pragma once

#include <stdbool.h>

#include "job/launch.h"

// Chooses the mode, before anything else is done. True when this process is to be left alone.
bool monitor_lets_pass(void);
bool monitor_is_on(void);

// Whether an experiment directory is a monitored step's.
bool monitor_is_spool(const char *directory);

// Notes what the job record needs and the epilog could not learn. The settings have been read.
void monitor_start(void);

// Makes the user's private folder, and has the experiment directory go there. Safe in a signal handler.
bool monitor_choose_directory(const struct launch *launch);

// The spool takes the node's disk or the job's memory, so only so many children get a raw file. Safe in a signal
// handler.
bool monitor_admit_child(void);
// Notes in the digest if some did not.
void monitor_finish(void);
