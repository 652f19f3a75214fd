#include "wrap/openmp_stubs.h"
#include "base/assembly.inc"

    .text
    .balign TASK_STUB_SIZE
function gomp_task_stubs
    .cfi_startproc
    .set stub, 0
    .rept TASK_STUBS
    endbr64
    mov $stub, %esi
    jmp 1f
    .balign TASK_STUB_SIZE
    .set stub, stub + 1
    .endr
1:  lea gomp_first_tasks(%rip), %rdx
    jmp gomp_run_task
end_function gomp_task_stubs

function gomp_copied_tail
    .cfi_startproc
2:  mov 2b + TASK_STUB_SIZE(%rip), %rdx
    jmp *2b + TASK_STUB_SIZE + 8(%rip)
    .skip TASK_STUB_SIZE - (. - 2b)
end_function gomp_copied_tail

// These take (location, count, body, ...) with any number of pointers, which C cannot pass on.
.macro fork name, which
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    endbr64
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %rdx, %rdi
    lea 8*8(%rsp), %rsi
    mov $\which, %edx
    call ompt_before_fork
    mov %rax, %r11
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
end_function \name
.endm

fork __kmpc_fork_call, FORK_CALL
fork __kmpc_fork_call_if, FORK_CALL_IF
fork __kmpc_fork_teams, FORK_TEAMS

    .section .note.GNU-stack, "", @progbits
