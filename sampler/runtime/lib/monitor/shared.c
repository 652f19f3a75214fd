// The parts of the runtime that need no C library. They read the environment that the process began with.
#define environ first_environment

#pragma weak getauxval

#include "base/bytes.c"
#include "base/preload.c"
#include "base/programs.c"
#include "base/reexec.c"
#include "base/system.c"
#include "base/text.c"
#include "job/job_stderr.c"
