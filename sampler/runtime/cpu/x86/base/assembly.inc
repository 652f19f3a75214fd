// What opens and closes a function in assembly.
.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm
