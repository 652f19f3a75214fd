    .arch armv8.2-a+sve
.macro begin name
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
.endm
.macro end
    .cfi_endproc
.endm

begin main
    ret
end

begin advancing
1:  ldp x2, x3, [x0], #16
    cbnz x2, 1b
    ret
end

begin far_apart
    mov x5, #8200
1:  str d0, [x0]
    add x0, x0, x5
    cmp x0, x1
    b.ne 1b
    ret
end

begin scalable
1:  st1d z0.d, p0, [x0, x3, lsl #3]
    incd x3
    whilelo p0.d, x3, x1
    b.any 1b
    ret
end

begin by_length
    cnth x4
    neg x5, x4
1:  adds x3, x3, x5
    b.ne 1b
    ret
end

begin down_to_zero
1:  sub w1, w1, #1
    cbnz w1, 1b
    ret
end

begin mixed
1:  incd x3
    add x3, x3, #1
    cmp x3, x1
    b.lo 1b
    ret
end

// The constant looks like a call and a jump.
begin pooled
    ldr x0, 1f
    b 2f
1:  .word 0x94000100, 0x17fffffd
2:  add x0, x0, #1
    ret
end

begin marked
    adr x0, 1f
    ret
1:  .word 0x91000400
end

begin halves
    cmp w0, #2
    b.hi 1f
    adrp x1, 4f
    add x1, x1, :lo12:4f
    ldrh w1, [x1, w0, uxtw #1]
    b 2f
1:  ret
2:  adr x2, 3f
    add x1, x2, w1, sxth #2
    br x1
3:  mov w0, #1
    ret
end
    .pushsection .rodata
4:  .hword (1b - 3b) / 4, 0, 1
    .popsection

begin distant
    bl 1f
end
1:  adrp x16, 2f
    add x16, x16, :lo12:2f
    br x16
2:  adrp x16, :got:abort
    ldr x17, [x16, :got_lo12:abort]
    br x17

// An adrp at the end of a page, a store, and a load from that page: the linker moves the last.
    .p2align 12
    .skip 4088
begin patched
1:  adrp x1, counter
    str x2, [x3]
    ldr x2, [x1, :lo12:counter]
    subs x0, x0, #1
    b.ne 1b
    ret
end

    .bss
    .p2align 3
counter:
    .skip 8
    .section .note.GNU-stack, "", %progbits
