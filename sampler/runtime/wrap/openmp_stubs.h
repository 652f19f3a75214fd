// What openmp_stubs.S provides and needs.
#pragma once

#define TASK_STUBS 256
#define TASK_STUB_SIZE 16

#define FORK_CALL 0
#define FORK_CALL_IF 1
#define FORK_TEAMS 2

#ifndef __ASSEMBLER__
// Stub i passes its index, with the data, to the code of one more stub's size that follows them all. That jumps to
// gomp_run_task(data, i, gomp_first_tasks).
extern const char gomp_task_stubs[];
// What follows a copy of the stubs. It takes its last argument and its target from the two words after its own size.
extern const char gomp_copied_tail[];
struct task_table;
void gomp_run_task(void *data, unsigned stub, const struct task_table *table);

// Called as __kmpc_fork_call or its like begins. Returns the function that it goes on to.
void *ompt_before_fork(const void *body, void *cfa, unsigned which);
#endif
