// The runtime's half of the probes.
//
// A probe has pushed x30, x16, x17 and x15, so those are free. Each routine saves what else it touches, and the flags.
// When the calling context has been seen before, enter and leave do all their work here. Whatever is unusual goes to
// trace_serve, which does the same work in C.
#include "trace/probe.h"
#include "control/window.h"
#include "base/assembly.inc"

// What a routine saves: x0 to x3, the flags and its return address.
#define SAVED 48
#define SVCR s3_3_c4_c2_2

.macro routine name
    .p2align 6
function \name
    .cfi_startproc
    landing_pad
.endm

.macro save
    stp x0, x1, [sp, -SAVED]!
    .cfi_adjust_cfa_offset SAVED
    stp x2, x3, [sp, 16]
    mrs x0, nzcv
    stp x0, x30, [sp, 32]
    .cfi_rel_offset x30, 40
.endm

.macro restore_and_return
    .cfi_remember_state
    ldp x0, x30, [sp, 32]
    .cfi_restore x30
    msr nzcv, x0
    ldp x2, x3, [sp, 16]
    ldp x0, x1, [sp], SAVED
    .cfi_adjust_cfa_offset -SAVED
    ret
    .cfi_restore_state
.endm

.macro local_offset result
    adrp \result, :gottprel:probe_local
    ldr \result, [\result, :gottprel_lo12:probe_local]
.endm

.macro find_local result, scratch
    local_offset \result
    mrs \scratch, tpidr_el0
    add \result, \result, \scratch
.endm

// Leaves window_clock() in x0, or jumps if that takes more than its first lines. x1 and x30 are not kept.
.macro read_clock otherwise
    adrp x1, own_window
    add x1, x1, :lo12:own_window
    ldr x0, [x1, WINDOW_COMMANDS]
    ldr x0, [x0]
    add x30, x1, WINDOW_PLAIN
    ldar x30, [x30]
    cmp x0, x30
    b.ne \otherwise
    read_ticks x0, x30, w30
    ldr x30, [x1, WINDOW_DUE]
    cmp x0, x30
    b.hs \otherwise
    ldr x30, [x1, WINDOW_LAG]
    sub x0, x0, x30
.endm

    .hidden own_window, cpu_has_sve, probe_may_stream
    .comm probe_may_stream, 1

    .text

// Opens a timed call. x16 holds the site's slot.
routine probe_enter
    save
    add x17, sp, SAVED + PROBE_ENTRY_DEPTH - 8
    find_local x0, x1
    ldr x15, [x0, LOCAL_STATE]
    cbz x15, .Lentered
    ldr x0, [x15, STATE_GUARD]
    cbnz x0, .Lenter_in_c
    str x17, [x15, STATE_GUARD]
    ldr x0, [x16]
    tst x0, PROBE_REVIEW_PERIOD - 1
    b.eq .Lgive_up_entering
    ldr x3, [x15, STATE_TOP]
    ldr x0, [x3, OPEN_LIMIT]
    add x0, x0, x17
    tbnz x0, PROBE_LIMIT_BITS, .Lgive_up_entering

    // The same hash as cached_context's, in trace_stack.c.
    ldr x1, [x17]
    ldr x3, [x3, OPEN_NODE]
    add w0, w1, w16, lsl 1
    add w0, w0, w3
    mov w2, PROBE_CACHE_MULTIPLIER & 0xffff
    movk w2, PROBE_CACHE_MULTIPLIER >> 16, lsl 16
    mul w0, w0, w2
    lsr w0, w0, 32 - PROBE_CACHE_BITS
    add x2, x15, x0, lsl CACHED_SIZE_BITS
    ldr x0, [x2, STATE_CACHE + CACHED_SLOT]
    cmp x0, x16
    ldr x0, [x2, STATE_CACHE + CACHED_PARENT]
    ccmp x0, x3, 0, eq
    b.ne .Lgive_up_entering
    ldr x3, [x2, STATE_CACHE + CACHED_GAP]
    ldr x0, [x3, GAP_CALLER]
    cmp x0, x1
    b.ne .Lgive_up_entering
    ldr x0, [x3, GAP_FRAME]
    cbnz x0, .Lcheck_gap
.Lknown_context:
    ldr x2, [x2, STATE_CACHE + CACHED_NODE]
    read_clock .Lgive_up_entering

    // A context that is cached was within the depth limit.
    ldr x3, [x15, STATE_TOP]
    add x3, x3, OPEN_SIZE
    str x2, [x3, OPEN_NODE]
    str x17, [x3, OPEN_STACK]
    mov x1, 1 << PROBE_LIMIT_BITS
    sub x17, x1, x17
    str x17, [x3, OPEN_LIMIT]
    str x3, [x15, STATE_TOP]
    find_local x3, x1
    str x17, [x3, LOCAL_LIMIT]
    ldr x1, [x2, NODE_CALLS]
    add x1, x1, 1
    str x1, [x2, NODE_CALLS]
    ldr x1, [x2, NODE_TICKS]
    sub x1, x1, x0
    str x1, [x2, NODE_TICKS]
    str xzr, [x15, STATE_GUARD]
.Lentered:
    restore_and_return
    // The same test as gap_matches.
.Lcheck_gap:
    cmp x0, x17
    b.ne .Lgive_up_entering
.Lcheck_caller:
    ldr x0, [x3, GAP_CHECKS + CHECK_SLOT]
    cbz x0, .Lknown_context
    ldr x30, [x0]
    hint 7 // xpaclri
    ldr x0, [x3, GAP_CHECKS + CHECK_LEAST]
    ldr x1, [x3, GAP_CHECKS + CHECK_SPREAD]
    add x3, x3, CHECK_SIZE
    sub x0, x30, x0
    cmp x0, x1
    b.ls .Lcheck_caller
.Lgive_up_entering:
    str xzr, [x15, STATE_GUARD]
.Lenter_in_c:
    mov x15, PROBE_TIMED_ENTRY
    bl serve_in_c
    b .Lentered
end_function probe_enter

// Closes the open calls at and below the frame in x17.
routine probe_leave
    save
    find_local x16, x1
    ldr x15, [x16, LOCAL_STATE]
    ldr x0, [x15, STATE_GUARD]
    cbnz x0, .Lleave_in_c
    str x17, [x15, STATE_GUARD]
    ldr x3, [x15, STATE_TOP]
    ldr x0, [x3, OPEN_STACK]
    cmp x0, x17
    b.ne .Lgive_up_leaving
    ldur x0, [x3, OPEN_STACK - OPEN_SIZE]
    cmp x0, x17
    b.eq .Lgive_up_leaving
    read_clock .Lgive_up_leaving
    ldur x1, [x3, OPEN_LIMIT - OPEN_SIZE]
    str x1, [x16, LOCAL_LIMIT]
    ldr x2, [x3, OPEN_NODE]
    ldr x1, [x2, NODE_TICKS]
    adds x1, x1, x0
    csel x1, x1, xzr, pl // in case the clock went back
    str x1, [x2, NODE_TICKS]
    sub x3, x3, OPEN_SIZE
    str x3, [x15, STATE_TOP]
    str xzr, [x15, STATE_GUARD]
.Lleft:
    restore_and_return
.Lgive_up_leaving:
    str xzr, [x15, STATE_GUARD]
.Lleave_in_c:
    mov x15, PROBE_TIMED_EXIT
    bl serve_in_c
    b .Lleft
end_function probe_leave

// Serves the request in x15, for the descriptor in x16 and the frame in x17. A loop has pushed the value, and where its
// return address lies.
routine probe_request
    save
    ldp x3, x2, [sp, SAVED]
    bl serve_in_c
    restore_and_return
end_function probe_request

// Calls trace_serve with x16, x15, x17, x3 and x2, keeping what its callers have not saved. It uses no vector register,
// but it may make a system call, which cuts those of SVE short and ends SME's streaming mode.
routine serve_in_c
    push_frame
    stp x4, x5, [sp, -112]!
    stp x6, x7, [sp, 16]
    stp x8, x9, [sp, 32]
    stp x10, x11, [sp, 48]
    stp x12, x13, [sp, 64]
    stp x14, x18, [sp, 80]
    mov x0, x16
    mov x1, x15
    mov x4, x2
    mov x2, x17
    adrp x5, probe_may_stream
    ldrb w5, [x5, :lo12:probe_may_stream]
    cbz w5, 1f
    mrs x5, SVCR
    tbnz x5, 0, .Lserve_streaming
1:  adrp x5, cpu_has_sve
    ldrb w5, [x5, :lo12:cpu_has_sve]
    cbnz w5, .Lserve_with_sve
    bl trace_serve
.Lserved:
    ldp x4, x5, [sp]
    ldp x6, x7, [sp, 16]
    ldp x8, x9, [sp, 32]
    ldp x10, x11, [sp, 48]
    ldp x12, x13, [sp, 64]
    ldp x14, x18, [sp, 80]
    .cfi_remember_state
    pop_frame
    ret
    .cfi_restore_state
.Lserve_with_sve:
    find_local x5, x6
    ldr x6, [x5, LOCAL_VECTORS]
    cbz x6, .Lsave_on_stack
    str xzr, [x5, LOCAL_VECTORS]
    stp x5, x6, [sp, 96]
    each_sve_register str, x6
    rdffr p0.b
    str p0, [x6, 16, mul vl]
    bl trace_serve
    ldp x5, x6, [sp, 96]
    ldr p0, [x6, 16, mul vl]
    wrffr p0.b
    each_sve_register ldr, x6
    str x6, [x5, LOCAL_VECTORS]
    b .Lserved
.Lsave_on_stack:
    save_sve
    bl trace_serve
    restore_sve
    b .Lserved
.Lserve_streaming:
    mrs x5, fpsr
    str x5, [sp, 96]
    addvl sp, sp, -32
    addvl sp, sp, -3
    each_sve_register str
    .inst 0xd503427f // smstop sm
    bl trace_serve
    .inst 0xd503437f // smstart sm
    each_sve_register ldr
    sub sp, x29, 112
    ldr x5, [sp, 96]
    msr fpsr, x5
    b .Lserved
end_function serve_in_c

// A pacer's count has run out. This starts or stops the clock, and leaves x16 0 unless the thread is to stay there.
routine probe_pace
    find_local x15, x16
    ldr x16, [x15, LOCAL_TRIPS_WANTED]
    cbz x16, .Lpaced
    ldrh w16, [x15, LOCAL_LOG]
    cbnz w16, .Lleave_pacer // it is there from an earlier burst
    read_ticks x16, x17, w17
    ldr x17, [x15, LOCAL_PACE_TICKS]
    cbnz x17, .Lstop_clock
    neg x16, x16
    str x16, [x15, LOCAL_PACE_TICKS]
    ldr x17, [x15, LOCAL_TRIPS_WANTED]
    sub x17, x17, 1
    str x17, [x15, LOCAL_TRIPS_LEFT]
    ret
.Lstop_clock:
    add x17, x17, x16
    str x17, [x15, LOCAL_PACE_TICKS]
    str xzr, [x15, LOCAL_TRIPS_WANTED]
.Lleave_pacer:
    mov x16, 0
.Lpaced:
    ret
end_function probe_pace

routine probe_local_offset
    local_offset x0
    ret
end_function probe_local_offset

// The examples, which measure the cost of timing, follow what pat-build writes.

.macro begin_probe
    stp x16, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -8
    stp x15, x17, [sp, -16]!
    .cfi_def_cfa_offset 32
.endm

.macro end_probe
    ldp x15, x17, [sp], 16
    .cfi_def_cfa_offset 16
    ldp x16, x30, [sp], 16
    .cfi_def_cfa_offset 0
    .cfi_restore x30
.endm

routine probe_example_bare
    ret
end_function probe_example_bare

routine probe_example_call
    begin_probe
    find_local x16, x30
    ldr x16, [x16, LOCAL_SLOTS]
1:  ldxr x15, [x16]
    sub x15, x15, 1
    stxr w30, x15, [x16]
    cbnz w30, 1b
    tbz x15, 63, 2f
    bl probe_enter
2:  end_probe
    begin_probe
    bl example_exit
    end_probe
    ret
end_function probe_example_call

routine example_exit
    find_local x16, x17
    ldr x16, [x16, LOCAL_LIMIT]
    add x17, sp, PROBE_ENTRY_DEPTH - 8
    add x16, x16, x17
    tbnz x16, PROBE_LIMIT_BITS, probe_leave
    ret
end_function example_exit

routine probe_example_loop
    .irp event, PROBE_LOOP_ENTRY, PROBE_LOOP_EXIT
    begin_probe
    add x17, sp, PROBE_ENTRY_DEPTH - 8
    stp x17, x17, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    mov x15, 1 << PROBE_EVENT_BITS | \event
    adrp x16, probe_example
    add x16, x16, :lo12:probe_example
    bl probe_request
    add sp, sp, 16
    .cfi_adjust_cfa_offset -16
    end_probe
    .endr
    ret
end_function probe_example_loop
