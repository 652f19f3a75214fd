// Handing a finished experiment to pat-report.
#pragma once

// For the job's last process, with all signals blocked. It may end the process, with that status.
void converter_run(int status);

// Says where the data will be, for a process that leaves the run to its children.
void converter_put_off(void);
