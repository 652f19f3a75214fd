// The ways to start a process that run no fork handler.
#pragma once

#include <stdbool.h>

// Whether a system call returns twice on one stack, as fork does, the second time in a copy of the process.
bool call_is_fork(long number, long first, long second);

// Makes such a call. A failure is a negative errno.
long bare_fork_call(long number, long a, long b, long c, long d, long e);
