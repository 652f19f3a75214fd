// The runtime's half of the probes.
//
// A probe may stand where the program keeps something in any register, so each routine saves what it
// touches. Reading the clock twice is most of a timed call's cost, and the rest must stay small beside
// it: when the calling context has been seen before, enter and leave do all their work here. Whatever
// is unusual goes to trace_serve, which does the same work in C.
#include "trace/probe.h"
#include "control/window.h"
#include "base/assembly.inc"

#define RED_ZONE 128
#define DIRECTION_FLAG 0x400

// The depth is how far the stack pointer is below the return address as the routine starts.
.macro routine name, depth=0
    .p2align 6
function \name
    .cfi_startproc
    .cfi_adjust_cfa_offset \depth
    endbr64
.endm

.macro save registers:vararg
    .irp register, \registers
    push \register
    .cfi_adjust_cfa_offset 8
    .endr
.endm

.macro restore registers:vararg
    .irp register, \registers
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
.endm

.macro lower_stack bytes:vararg
    lea -(\bytes)(%rsp), %rsp
    .cfi_adjust_cfa_offset \bytes
.endm

// Far quicker than pushf and popf.
.macro save_rax_and_flags
    save %rax
    lahf
    seto %al
    save %rax
.endm

.macro restore_flags_and_rax
    restore rax
    add $0x7f, %al // overflows if it was 1
    sahf
    restore rax
.endm

// Leaves window_clock() in %rax, or jumps if that takes more than its first lines. %rdx is not kept.
.macro read_clock otherwise
    mov own_window + WINDOW_COMMANDS(%rip), %rdx
    mov (%rdx), %rdx
    cmp own_window + WINDOW_PLAIN(%rip), %rdx
    jne \otherwise
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
    cmp own_window + WINDOW_DUE(%rip), %rax
    jae \otherwise
    sub own_window + WINDOW_LAG(%rip), %rax
.endm

    .hidden own_window

    .section .rodata
    .p2align 3
.Lalways_leaving:
    .quad 1 << PROBE_LIMIT_BITS

    .text

// Opens a timed call. %rcx holds the site's slot; it and the flags are not kept.
routine probe_enter
    save %rax, %rdx, %rsi, %rdi
    frame = 5 * 8 + PROBE_ENTRY_DEPTH
    mov probe_local@gottpoff(%rip), %rax
    mov %fs:LOCAL_STATE(%rax), %rsi
    test %rsi, %rsi
    jz .Lentered
    cmpq $0, STATE_GUARD(%rsi)
    jne .Lenter_in_c
    lea frame(%rsp), %rdx
    mov %rdx, STATE_GUARD(%rsi)
    testb $PROBE_REVIEW_PERIOD - 1, (%rcx)
    jz .Lgive_up_entering
    mov STATE_TOP(%rsi), %rdi
    add OPEN_LIMIT(%rdi), %rdx
    shr $PROBE_LIMIT_BITS, %rdx
    jnz .Lgive_up_entering

    // The same hash as cached_context's, in trace_stack.c.
    mov frame(%rsp), %rdx
    lea (%rdx, %rcx, 2), %eax
    add OPEN_NODE(%rdi), %eax
    imul $PROBE_CACHE_MULTIPLIER, %eax, %eax
    shr $32 - PROBE_CACHE_BITS, %eax
    shl $CACHED_SIZE_BITS, %eax
    add %rsi, %rax
    cmp STATE_CACHE + CACHED_SLOT(%rax), %rcx
    jne .Lgive_up_entering
    mov OPEN_NODE(%rdi), %rdi
    cmp STATE_CACHE + CACHED_PARENT(%rax), %rdi
    jne .Lgive_up_entering
    mov STATE_CACHE + CACHED_GAP(%rax), %rdi
    cmp GAP_CALLER(%rdi), %rdx
    jne .Lgive_up_entering
    cmpq $0, GAP_FRAME(%rdi)
    jne .Lcheck_gap
.Lknown_context:
    mov STATE_CACHE + CACHED_NODE(%rax), %rdi
    read_clock .Lgive_up_entering
    mov %rdi, %rcx

    // A context that is cached was within the depth limit.
    mov STATE_TOP(%rsi), %rdi
    add $OPEN_SIZE, %rdi
    lea frame(%rsp), %rdx
    mov %rcx, OPEN_NODE(%rdi)
    mov %rdx, OPEN_STACK(%rdi)
    neg %rdx
    add .Lalways_leaving(%rip), %rdx
    mov %rdx, OPEN_LIMIT(%rdi)
    mov %rdi, STATE_TOP(%rsi)
    mov probe_local@gottpoff(%rip), %rdi
    mov %rdx, %fs:LOCAL_LIMIT(%rdi)
    incq NODE_CALLS(%rcx)
    sub %rax, NODE_TICKS(%rcx)
    movq $0, STATE_GUARD(%rsi)
.Lentered:
    .cfi_remember_state
    restore rdi, rsi, rdx, rax
    ret
    .cfi_restore_state
    // The same test as gap_matches.
.Lcheck_gap:
    lea frame(%rsp), %rdx
    cmp GAP_FRAME(%rdi), %rdx
    jne .Lgive_up_entering
.Lcheck_caller:
    mov GAP_CHECKS + CHECK_SLOT(%rdi), %rdx
    test %rdx, %rdx
    jz .Lknown_context
    mov (%rdx), %rdx
    sub GAP_CHECKS + CHECK_LEAST(%rdi), %rdx
    add $CHECK_SIZE, %rdi
    cmp GAP_CHECKS + CHECK_SPREAD - CHECK_SIZE(%rdi), %rdx
    jbe .Lcheck_caller
.Lgive_up_entering:
    movq $0, STATE_GUARD(%rsi)
.Lenter_in_c:
    mov %rcx, %rdi
    mov $PROBE_TIMED_ENTRY, %esi
    lea frame(%rsp), %rdx
    call serve_in_c
    jmp .Lentered
end_function probe_enter

// Closes the open calls at and below the frame in %rcx. It is jumped to, with the program's %rcx on
// the stack, then a red zone, then the address to return to.
routine probe_leave, (8 + RED_ZONE)
    save_rax_and_flags
    save %rdx, %rsi, %rdi
    mov probe_local@gottpoff(%rip), %rax
    mov %fs:LOCAL_STATE(%rax), %rsi
    cmpq $0, STATE_GUARD(%rsi)
    jne .Lleave_in_c
    mov %rcx, STATE_GUARD(%rsi)
    mov STATE_TOP(%rsi), %rdi
    cmp OPEN_STACK(%rdi), %rcx
    jne .Lgive_up_leaving
    cmp OPEN_STACK - OPEN_SIZE(%rdi), %rcx
    je .Lgive_up_leaving
    read_clock .Lgive_up_leaving
    mov probe_local@gottpoff(%rip), %rcx
    mov OPEN_LIMIT - OPEN_SIZE(%rdi), %rdx
    mov %rdx, %fs:LOCAL_LIMIT(%rcx)
    mov OPEN_NODE(%rdi), %rcx
    sub $OPEN_SIZE, %rdi
    add %rax, NODE_TICKS(%rcx)
    js .Lclock_went_back
.Lclosed:
    mov %rdi, STATE_TOP(%rsi)
    movq $0, STATE_GUARD(%rsi)
.Lleft:
    .cfi_remember_state
    restore rdi, rsi, rdx
    restore_flags_and_rax
    restore rcx
    lower_stack -RED_ZONE
    ret
    .cfi_restore_state
.Lclock_went_back:
    movq $0, NODE_TICKS(%rcx)
    jmp .Lclosed
.Lgive_up_leaving:
    movq $0, STATE_GUARD(%rsi)
.Lleave_in_c:
    mov $PROBE_TIMED_EXIT, %esi
    mov %rcx, %rdx
    call serve_in_c
    jmp .Lleft
end_function probe_leave

// Serves a request. %rcx holds the module's descriptor, and is not kept. The caller has pushed the
// value, the frame and the request, in that order.
routine probe_request
    save_rax_and_flags
    save %rdx, %rsi, %rdi
    mov %rcx, %rdi
    mov 6 * 8(%rsp), %rsi
    mov 7 * 8(%rsp), %rdx
    mov 8 * 8(%rsp), %rcx
    call serve_in_c
    restore rdi, rsi, rdx
    restore_flags_and_rax
    ret
end_function probe_request

// Calls trace_serve as the ABI demands, keeping what its callers have not saved.
routine serve_in_c
    save %r8, %r9, %r10, %r11, %rbp
    .cfi_rel_offset %rbp, 0
    mov %rdx, %r8
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    and $-16, %rsp
    pushf
    testl $DIRECTION_FLAG, (%rsp)
    pop %rax
    jnz .Lserve_backwards
    call trace_serve
.Lserved:
    .cfi_remember_state
    leave
    .cfi_def_cfa %rsp, 5 * 8
    .cfi_restore %rbp
    restore r11, r10, r9, r8
    ret
    .cfi_restore_state
.Lserve_backwards:
    cld
    call trace_serve
    std
    jmp .Lserved
end_function serve_in_c

// A pacer's count has run out. This starts or stops the clock, and clears the zero flag if the thread is to stay there.
// %rax and %rcx are not kept.
routine probe_pace
    save %rdx
    mov probe_local@gottpoff(%rip), %rcx
    cmpq $0, %fs:LOCAL_TRIPS_WANTED(%rcx)
    je .Lpaced
    cmpw $0, %fs:LOCAL_LOG(%rcx)
    jne .Lleave_pacer // it is there from an earlier burst
    rdtsc
    shl $32, %rdx
    or %rdx, %rax
    cmpq $0, %fs:LOCAL_PACE_TICKS(%rcx)
    jne .Lstop_clock
    mov %fs:LOCAL_TRIPS_WANTED(%rcx), %rdx
    dec %rdx
    mov %rdx, %fs:LOCAL_TRIPS_LEFT(%rcx)
    sub %rax, %fs:LOCAL_PACE_TICKS(%rcx)
    jmp .Lpaced
.Lstop_clock:
    add %rax, %fs:LOCAL_PACE_TICKS(%rcx)
    movq $0, %fs:LOCAL_TRIPS_WANTED(%rcx)
.Lleave_pacer:
    xor %eax, %eax
.Lpaced:
    restore rdx
    ret
end_function probe_pace

routine probe_local_offset
    mov probe_local@gottpoff(%rip), %rax
    ret
end_function probe_local_offset

// The examples, which measure the cost of timing, follow what pat-build writes.

routine probe_example_bare
    ret
end_function probe_example_bare

routine probe_example_call
    lower_stack PROBE_ENTRY_DEPTH-8
    save %rcx
    mov probe_local@gottpoff(%rip), %rcx
    mov %fs:LOCAL_SLOTS(%rcx), %rcx
    decq (%rcx)
    js .Lexample_timed
.Lexample_counted:
    restore rcx
    lower_stack 8-PROBE_ENTRY_DEPTH
    jmp .Lexample_exit
    .cfi_def_cfa_offset 8 + PROBE_ENTRY_DEPTH
.Lexample_timed:
    call probe_enter
    jmp .Lexample_counted
    .cfi_def_cfa_offset 8
.Lexample_exit:
    lower_stack RED_ZONE
    save %rcx
    mov probe_local@gottpoff(%rip), %rcx
    mov %fs:LOCAL_LIMIT(%rcx), %rcx
    lea 8 + RED_ZONE(%rsp, %rcx), %rcx
    bswap %rcx
    movzbl %cl, %ecx
    jrcxz .Lexample_untimed
    lea 8 + RED_ZONE(%rsp), %rcx
    jmp probe_leave
.Lexample_untimed:
    restore rcx
    lower_stack -RED_ZONE
    ret
end_function probe_example_call

routine probe_example_loop
    mov %rsp, %rax
    .irp event, PROBE_LOOP_ENTRY, PROBE_LOOP_EXIT
    save %rax, %rax, $(1<<PROBE_EVENT_BITS|\event)
    lea probe_example(%rip), %rcx
    call probe_request
    lower_stack -3*8
    .endr
    ret
end_function probe_example_loop

    .section .note.GNU-stack, "", @progbits
