// What the files of assembly share.
.macro function name
    .p2align 2
    .globl \name
    .hidden \name
    .type \name, %function
\name:
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm

// These go by their numbers, which every assembler takes and older CPUs ignore.
.macro landing_pad
    hint 34 // bti c
.endm

#define DW_CFA_AARCH64_negate_ra_state 0x2d

// A signed frame record at the very top of the frame. From here on the stack pointer may move freely.
.macro push_frame
    hint 25 // paciasp
    .cfi_escape DW_CFA_AARCH64_negate_ra_state
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
.endm

.macro pop_frame
    mov sp, x29
    .cfi_def_cfa_register sp
    ldp x29, x30, [sp], 16
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    hint 29 // autiasp
    .cfi_escape DW_CFA_AARCH64_negate_ra_state
.endm

// The general registers that may hold arguments lie just below that record. x8 is the address of a large result.
#define SAVED_ARGUMENTS 80

.macro push_arguments
    stp x0, x1, [sp, -SAVED_ARGUMENTS]!
    stp x2, x3, [sp, 16]
    stp x4, x5, [sp, 32]
    stp x6, x7, [sp, 48]
    str x8, [sp, 64]
.endm

.macro load_arguments
    ldp x0, x1, [x29, 0 - SAVED_ARGUMENTS]
    ldp x2, x3, [x29, 16 - SAVED_ARGUMENTS]
    ldp x4, x5, [x29, 32 - SAVED_ARGUMENTS]
    ldp x6, x7, [x29, 48 - SAVED_ARGUMENTS]
    ldur x8, [x29, 64 - SAVED_ARGUMENTS]
.endm

// As ticks does in cpu.h. The scratch register is named at both of its widths. The flags are kept.
.macro read_ticks result, scratch, scratch_word
    isb
    mrs \result, cntvct_el0
    mrs \scratch, cntfrq_el0
    clz \scratch_word, \scratch_word
    lsl \result, \result, \scratch
.endm

// A system call zeroes the predicates, and all but 128 bits of each vector. These two keep them on the stack, in a frame
// that rests on x29, and change no other register. They need cpu_has_sve.
    .arch armv8-a+sve

.macro each_sve_register instruction, base=sp
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    \instruction p\number, [\base, \number, mul vl]
    .endr
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    \instruction z\number, [\base, 3 + \number, mul vl]
    .endr
.endm

.macro save_sve
    addvl sp, sp, -32
    addvl sp, sp, -3
    each_sve_register str
    rdffr p0.b
    str p0, [sp, 16, mul vl]
    ldr p0, [sp]
.endm

.macro restore_sve
    ldr p0, [sp, 16, mul vl]
    wrffr p0.b
    each_sve_register ldr
    addvl sp, sp, 31
    addvl sp, sp, 4
.endm

// One object without this note would take branch protection from the whole library.
#define NT_GNU_PROPERTY_TYPE_0 5
#define GNU_PROPERTY_AARCH64_FEATURE_1_AND 0xc0000000
#define BTI_AND_PAC 3
    .pushsection .note.gnu.property, "a"
    .p2align 3
    .long 4, 16, NT_GNU_PROPERTY_TYPE_0
    .asciz "GNU"
    .long GNU_PROPERTY_AARCH64_FEATURE_1_AND, 4, BTI_AND_PAC, 0
    .popsection

    .pushsection .note.GNU-stack, "", %progbits
    .popsection
