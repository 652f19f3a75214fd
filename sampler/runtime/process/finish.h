// The end of a process, and of the job.
#pragma once

// Arranges for the raw file to be completed when the process exits, and for the last rank to
// have the experiment converted.
void finish_at_exit(void);

// Completes the raw file of a process that runs on, and leaves conversion to pat-report.
void finish_early(void);

// For a process that is about to end without exit's handlers.
void finish_abruptly(int status);
