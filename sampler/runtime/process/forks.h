// Giving a copy of the process a store of its own.
#pragma once

#include <stdbool.h>

#include "base/interpose.h"

// Goes up in a forked child, before other libraries' fork handlers run.
EXPORT extern unsigned pat_fork_count;

void forks_start(void);
void forks_stop(void);

// For a way to fork that runs no handlers. Unless the first is false, one of the others follows in each process.
bool fork_prepare(void);
void fork_resume_parent(void);
void fork_resume_child(void);
