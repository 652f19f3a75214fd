// Calling a function whose type is unknown, with no change to a return address.
//
// Arguments in general registers are saved around the recording, and the runtime never touches
// vector or x87 registers. Arguments on the stack are copied below this frame, with the alignment
// that they had. r10 and r11 are free: the PLT may destroy them too.
#include "wrap/trampoline.h"
#include "base/assembly.inc"

#define SAVED_ARGUMENTS 56
#define CALL (-SAVED_ARGUMENTS - 72) /* room for a struct visit, below the saved registers */

    .text
    .balign TRAMPOLINE_SIZE
function trampoline_entries
    .cfi_startproc
    .set index, 0
    .rept MAX_TRAMPOLINES
    endbr64
    mov $index, %r11d
    jmp redirect
    .balign TRAMPOLINE_SIZE
    .set index, index + 1
    .endr

redirect:
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    push %\register
    .endr
    lea CALL(%rbp), %rsp

    mov %r11d, %edi
    lea 16(%rbp), %rsi
    mov %rsp, %rdx
    call trampoline_begin
    mov %rax, %r11
    movzbl %dl, %r10d
    test %r10d, %r10d
    jz 2f

    // A multiple of 64 bytes below the arguments, which start at 16(%rbp).
    lea 16 - 192 - COPIED_ARGUMENT_BYTES(%rbp), %rsp
    .set offset, 0
    .rept COPIED_ARGUMENT_BYTES / 8
    mov 16 + offset(%rbp), %rax
    mov %rax, offset(%rsp)
    .set offset, offset + 8
    .endr

2:  .set offset, 0
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9
    .set offset, offset - 8
    mov offset(%rbp), %\register
    .endr
    jnz 3f
    .cfi_remember_state
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_same_value %rbp
    jmp *%r11

3:  .cfi_restore_state
    call *%r11
    mov %rax, -8(%rbp)
    mov %rdx, -16(%rbp)
    lea CALL(%rbp), %rdi
    call trampoline_end
    mov -8(%rbp), %rax
    mov -16(%rbp), %rdx
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_same_value %rbp
    ret
end_function trampoline_entries

    .section .note.GNU-stack, "", @progbits
