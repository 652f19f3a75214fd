#include "wrap/openmp_stubs.h"
#include "base/assembly.inc"

    .text
    .balign TASK_STUB_SIZE
function gomp_task_stubs
    .cfi_startproc
    .set stub, 0
    .rept TASK_STUBS
    landing_pad
    mov w1, stub
    b 1f
    .balign TASK_STUB_SIZE
    .set stub, stub + 1
    .endr
1:  adrp x2, gomp_first_tasks
    add x2, x2, :lo12:gomp_first_tasks
    b gomp_run_task
end_function gomp_task_stubs

function gomp_copied_tail
    .cfi_startproc
2:  ldr x2, 2b + TASK_STUB_SIZE
    ldr x16, 2b + TASK_STUB_SIZE + 8
    br x16
    nop
end_function gomp_copied_tail

// These take (location, count, body, ...) with any number of pointers, which C cannot pass on.
.macro fork name, which
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
    push_frame
    push_arguments
    mov x0, x2
    add x1, x29, 16
    mov w2, \which
    bl ompt_before_fork
    mov x16, x0
    load_arguments
    pop_frame
    br x16
end_function \name
.endm

fork __kmpc_fork_call, FORK_CALL
fork __kmpc_fork_call_if, FORK_CALL_IF
fork __kmpc_fork_teams, FORK_TEAMS
