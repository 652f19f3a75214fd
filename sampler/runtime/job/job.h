// How a process comes to belong to an experiment: as a rank of a new one, or through its parent.
#pragma once

#include <stdbool.h>

#include "job/launch.h"

// job_identify fills it in.
extern struct origin {
    struct launch launch; // its rank names the raw files
    bool is_inherited;    // from the process that started this one, or from this one before an exec
} origin;

void job_identify(void);

// Notes the process's job and rank in the raw file's header. False when its rank is not to record.
bool job_join(void);

// Whether the raw file may wait until there is something to keep.
bool job_can_wait_for_raw_file(void);

// Creates the process's raw file, and the experiment directory if need be, and puts the store in it.
bool job_attach_raw_file(void (*guard_faults)(void));

// Whether this is a serial or monitored run that had not lasted PAT_RT_MIN_TIME at its last sign of life.
bool job_is_too_short(void);
