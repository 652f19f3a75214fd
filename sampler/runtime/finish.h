// The end of a process, and of the job.
#pragma once

// Arranges for the raw file to be completed when the process exits, and for the last rank to
// have the experiment converted.
void finish_at_exit(void);

// The path of one of the commands that the runtime starts, valid until the next call.
const char *command_path(const char *name);
