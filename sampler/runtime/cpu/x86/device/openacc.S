#include "device/openacc.h"
#include "base/assembly.inc"

// The entries take any number of integers and pointers, which C cannot pass on.
    .text
    .balign OPENACC_STUB_SIZE
function openacc_stubs
    .cfi_startproc
    .set stub, 0
    .rept OPENACC_ENTRIES
    endbr64
    mov $stub, %r11d
    jmp 1f
    .balign OPENACC_STUB_SIZE
    .set stub, stub + 1
    .endr
1:  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %r11d, %edi
    call openacc_route
    mov %rax, %r11
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
end_function openacc_stubs

    .section .note.GNU-stack, "", @progbits
