// The ways to start a process that run no fork handler.
#pragma once

#include <limits.h>
#include <sys/syscall.h>

#ifndef SYS_clone3
#define SYS_clone3 435
#endif

#define NOT_A_FORK LONG_MIN

// Makes a system call if it starts a copy of the process, with memory of its own.
// A failure is a negative errno.
long bare_fork_call(long number, long a, long b, long c, long d, long e);
