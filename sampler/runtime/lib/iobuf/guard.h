// Work on a buffer is safe from other threads, the program's signal handlers and its bad pointers, with no system call.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

// Notes the process that the buffers belong to. A child of vfork or clone sees them, and must leave them alone.
void guard_start(void);
bool guard_is_owner(void);

// Signals are put off while a thread holds any lock.
void guard_lock(int *lock);
void guard_unlock(int *lock);
bool guard_puts_off(int number);

// For a thread that dies of a fault with locks held, as when its stack overflows.
void guard_let_go(void);

// Whether the thread holds one. Calls that it makes meanwhile are passed on.
bool guard_is_inside(void);

// False where the kernel would say EFAULT.
bool guard_copy(void *to, const void *from, size_t size);
sighandler_t guard_fault_handler(void);
