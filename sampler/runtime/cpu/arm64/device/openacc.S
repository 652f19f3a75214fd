#include "device/openacc.h"
#include "base/assembly.inc"

// The entries take any number of integers and pointers, which C cannot pass on.
    .text
    .balign OPENACC_STUB_SIZE
function openacc_stubs
    .cfi_startproc
    .set stub, 0
    .rept OPENACC_ENTRIES
    landing_pad
    mov w16, stub
    b 1f
    .balign OPENACC_STUB_SIZE
    .set stub, stub + 1
    .endr
1:  push_frame
    push_arguments
    mov w0, w16
    bl openacc_route
    mov x16, x0
    load_arguments
    pop_frame
    br x16
end_function openacc_stubs
