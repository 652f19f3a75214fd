// frame.h describes these.
#include <sys/syscall.h>

#include "base/assembly.inc"

#define SIG_SETMASK 2
#define MASK_SIZE 8

// Places among the registers of a context.
#define SAVED_RBP 10
#define SAVED_RBX 11
#define SAVED_RSP 15


// With a stack pointer of 0, the thread is on no stack. SIGBUS is open, but its handler has an alternate one.
function replace_alternate_stack
    .cfi_startproc
    mov %rsp, %rdx
    .cfi_def_cfa_register %rdx
    xor %esp, %esp
    xor %esi, %esi
    mov $SYS_sigaltstack, %eax
    syscall
    mov %rdx, %rsp
    .cfi_def_cfa_register %rsp
    ret
end_function replace_alternate_stack

// The stack changes before the mask does, so that the next signal finds the runtime's stack free.
function enter_handler
    .cfi_startproc
    lea signal_return(%rip), %rax
    mov %rax, -8(%rdx)
    lea -8(%rdx), %rsp
    mov %r8, -8(%rsp)
    mov %edi, %r8d
    mov %rsi, %r9
    mov %rcx, %rbx
    mov $SIG_SETMASK, %edi
    lea -8(%rsp), %rsi
    xor %edx, %edx
    mov $MASK_SIZE, %r10d
    mov $SYS_rt_sigprocmask, %eax
    syscall
    mov %r8d, %edi
    mov %r9, %rsi
    lea 8(%rsp), %rdx
    mov %rbx, %rcx
    // A handler may walk the frame pointers, so it gets the registers of the code that was interrupted.
    .set index, 4
    .irp register, r12, r13, r14, r15
    mov 40 + 8 * index(%rdx), %\register
    .set index, index + 1
    .endr
    mov 40 + 8 * SAVED_RBP(%rdx), %rbp
    mov 40 + 8 * SAVED_RBX(%rdx), %rbx
    xor %eax, %eax
    jmp *%rcx
end_function enter_handler

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_expression 0x10
#define DW_OP_deref 0x06
#define DW_OP_breg_rsp 0x77
// The offset in the context of a saved register, as a LEB128 of two bytes.
#define SAVED(index) (40 + 8 * (index)) % 128 + 128, (40 + 8 * (index)) / 128

// The stack pointer is at the context. Unwinders look up the byte before a return address.
    .cfi_startproc simple
    .cfi_signal_frame
    .cfi_escape DW_CFA_def_cfa_expression, 4, DW_OP_breg_rsp, SAVED(SAVED_RSP), DW_OP_deref
    .set index, 0
    // The registers' DWARF numbers, in the order of the context.
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16
    .cfi_escape DW_CFA_expression, \number, 3, DW_OP_breg_rsp, SAVED(index)
    .set index, index + 1
    .endr
    nop
function signal_return
    mov %rsp, %rdi
    call signals_after_handler
    mov $SYS_rt_sigreturn, %eax
    syscall
end_function signal_return

    .section .note.GNU-stack, "", @progbits
