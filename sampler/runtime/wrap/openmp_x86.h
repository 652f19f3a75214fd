// What openmp_x86.S provides and needs.
#pragma once

#define TASK_STUBS 16384
#define TASK_STUB_SIZE 16

#define FORK_CALL 0
#define FORK_CALL_IF 1
#define FORK_TEAMS 2

#ifndef __ASSEMBLER__
// Stub i jumps to gomp_run_task(data, i).
extern const char gomp_task_stubs[];
void gomp_run_task(void *data, unsigned stub);

// Called as __kmpc_fork_call or its like begins. Returns the function that it goes on to.
void *ompt_before_fork(const void *body, void *cfa, unsigned which);
#endif
