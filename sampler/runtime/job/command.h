// Starting one of Pat's commands from inside the program. A signal handler may call these.
#pragma once

#include <sys/types.h>

// The child calls prepare before it becomes the command, while it still shares this process's memory.
// All signals must be blocked. Returns the child's pid, or -1.
pid_t command_start(const char *name, const char *flag, const char *operand, void (*prepare)(void));

// For prepare: sends standard error to /dev/null.
void command_discard_errors(void);
