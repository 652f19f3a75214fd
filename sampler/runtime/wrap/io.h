// Calls on files that a program makes by number, through libc's syscall.
#pragma once

// Makes any system call through next, and records those that move bytes.
long io_system_call(long (*next)(long, ...), long number, long a, long b, long c, long d, long e, long f);
