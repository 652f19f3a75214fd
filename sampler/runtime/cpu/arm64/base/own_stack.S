#include "base/assembly.inc"

    .text

function call_on_stack
    .cfi_startproc
    push_frame
    mov sp, x2
    mov x16, x0
    mov x0, x1
    blr x16
    pop_frame
    ret
end_function call_on_stack
