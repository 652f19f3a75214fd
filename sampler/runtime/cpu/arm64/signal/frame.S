// frame.h describes these.
#include <sys/syscall.h>

#include "base/assembly.inc"

#define SIG_SETMASK 2
#define MASK_SIZE 8
#define SIGINFO_SIZE 128

// From the siginfo, which starts the frame. The registers are x0 to x30, sp and pc; the record of vectors comes first.
#define SAVED(number) (SIGINFO_SIZE + 184 + 8 * (number))
#define SAVED_VECTOR(number) (SIGINFO_SIZE + 480 + 16 * (number))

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

// The stack changes before the mask does, so that the next signal finds the runtime's stack free.
function enter_handler
    .cfi_startproc
    add x29, x1, SAVED(29) // x30 follows it, as in a frame record
    adr x30, signal_return
    mov w9, w0
    mov x16, x3
    mov sp, x1
    str x4, [sp, -16]!
    .cfi_def_cfa_offset 16
    mov x0, SIG_SETMASK
    mov x1, sp
    mov x2, 0
    mov x3, MASK_SIZE
    mov x8, SYS_rt_sigprocmask
    svc 0
    add sp, sp, 16
    .cfi_def_cfa_offset 0
    mov w0, w9
    mov x1, sp
    add x2, sp, SIGINFO_SIZE
    br x16
end_function enter_handler

// The stack pointer is at the siginfo. Unwinders agree on no column for the pc, and a leaf that was interrupted needs
// x30, so that of x17 is used. They look up the byte before a return address.
    .cfi_startproc
    .cfi_signal_frame
    .cfi_return_column 17
    .cfi_offset 17, SAVED(32)
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    .cfi_offset \number, SAVED(\number)
    .endr
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15
    .cfi_offset d\number, SAVED_VECTOR(\number)
    .endr
    nop
function signal_return
    add x0, sp, SIGINFO_SIZE
    bl signals_after_handler
    mov x8, SYS_rt_sigreturn
    svc 0
end_function signal_return
