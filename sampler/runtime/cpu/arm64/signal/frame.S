// frame.h describes these.
#include <sys/syscall.h>

#include "base/assembly.inc"

#define SIG_SETMASK 2
#define MASK_SIZE 8
#define SIGINFO_SIZE 128
#define SAVED_X29 416 /* in the context, where x30 follows it as in a frame record */

    .text

// With a stack pointer of 0, the thread is on no stack. SIGBUS is open, but its handler has an alternate one.
function replace_alternate_stack
    .cfi_startproc
    mov x2, sp
    .cfi_def_cfa_register x2
    mov x1, 0
    mov sp, x1
    mov x8, SYS_sigaltstack
    svc 0
    mov sp, x2
    .cfi_def_cfa_register sp
    ret
end_function replace_alternate_stack

// Every unwinder knows a signal's frame by the two instructions that return from it, so the handler is called from a
// small frame that returns to those. The stack changes before the mask does, so that the next signal finds the runtime's
// stack free.
function enter_handler
    .cfi_startproc
    add x29, x2, SAVED_X29
    adr x30, .Lreturn_from_signal
    mov sp, x1
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    mov w9, w0
    mov x16, x3
    str x4, [sp, -16]!
    .cfi_def_cfa_offset 32
    mov x0, SIG_SETMASK
    mov x1, sp
    mov x2, 0
    mov x3, MASK_SIZE
    mov x8, SYS_rt_sigprocmask
    svc 0
    add sp, sp, 16
    .cfi_def_cfa_offset 16
    mov w0, w9
    add x1, sp, 16
    add x2, x1, SIGINFO_SIZE
    blr x16
    .globl signal_return
    .hidden signal_return
signal_return:
    add x0, sp, 16 + SIGINFO_SIZE
    bl signals_after_handler
    ldp x29, x30, [sp], 16
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    ret
end_function enter_handler

// Unwinders look up the byte before a return address, and must find no table.
    nop
.Lreturn_from_signal:
    mov x8, SYS_rt_sigreturn
    svc 0
