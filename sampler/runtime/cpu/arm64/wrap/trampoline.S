// Calling a function whose type is unknown, with no change to a return address.
//
// Arguments in general registers are saved around the recording, and the runtime never touches vector registers. The
// kernel does cut those of SVE, so they are saved for a function that may have them. Arguments on the stack are copied
// below this frame. x9 to x17 are free: the PLT may destroy them too.
#include "wrap/trampoline.h"
#include "base/assembly.inc"

#define IS_FRAGILE -8                  /* beside the saved x8 */
#define VISIT (SAVED_ARGUMENTS + 48) /* room for a struct visit, below the saved registers */

.macro if_fragile step
    ldurb w9, [x29, IS_FRAGILE]
    cbz w9, .Lskip\@
    \step
.Lskip\@:
.endm

    .text
    .balign TRAMPOLINE_SIZE
function trampoline_entries
    .cfi_startproc
    .set index, 0
    .rept MAX_TRAMPOLINES
    landing_pad
    mov w16, index
    b redirect
    .balign TRAMPOLINE_SIZE
    .set index, index + 1
    .endr

redirect:
    push_frame
    push_arguments
    sub sp, x29, VISIT
    adrp x9, trampoline_is_fragile
    add x9, x9, :lo12:trampoline_is_fragile
    ldrb w9, [x9, x16]
    sturb w9, [x29, IS_FRAGILE]

    if_fragile save_sve
    mov w0, w16
    add x1, x29, 16
    sub x2, x29, VISIT
    bl trampoline_begin
    if_fragile restore_sve
    mov x16, x0
    mov w17, w1
    load_arguments
    tbnz w17, 0, 1f
    .cfi_remember_state
    pop_frame
    br x16

1:  .cfi_restore_state
    sub sp, sp, COPIED_ARGUMENT_BYTES
    .set offset, 0
    .rept COPIED_ARGUMENT_BYTES / 16
    ldp x9, x10, [x29, 16 + offset]
    stp x9, x10, [sp, offset]
    .set offset, offset + 16
    .endr
    blr x16
    stp x0, x1, [x29, -SAVED_ARGUMENTS]
    if_fragile save_sve
    sub x0, x29, VISIT
    bl trampoline_end
    if_fragile restore_sve
    ldp x0, x1, [x29, -SAVED_ARGUMENTS]
    pop_frame
    ret
end_function trampoline_entries
