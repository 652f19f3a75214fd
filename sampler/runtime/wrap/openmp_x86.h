// What openmp_x86.S provides and needs.
#pragma once

#define TASK_STUBS 512
#define TASK_STUB_SIZE 16

#ifndef __ASSEMBLER__
// Stub i jumps to gomp_run_task(data, i).
extern const char gomp_task_stubs[];
void gomp_run_task(void *data, unsigned stub);

// Called as __kmpc_fork_call begins. Returns the function that it goes on to.
void *ompt_before_fork_call(const void *body, void *cfa);
#endif
