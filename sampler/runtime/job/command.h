// Starting one of Pat's commands from inside the program. A signal handler may call these.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// False in a runtime that the Pat of another CPU built, which has none of its commands beside it.
bool commands_are_linked(void);

// The child calls prepare before it becomes the command, while it still shares this process's memory.
// All signals must be blocked. Returns the child's pid, or -1.
pid_t command_start(const char *name, const char *flag, const char *operand, void (*prepare)(void));

// For prepare: sends standard error to /dev/null.
void command_discard_errors(void);
