// Walking a thread's own stack, with no lock, no allocation and no frame pointers.
#pragma once

#include "unwind/cfi.h"
#include "unwind/modules.h"
#include "unwind/python.h"
#include "unwind/stack.h"

enum { MAX_FRAMES = 512, CACHED_ROWS = 256 };

struct frame {
    xf_code code;           // the instruction that is running, or a byte of the call
    uintptr_t cfa;          // the stack pointer before the call that made the frame
    uintptr_t *return_slot; // NULL while the return address is in a register, or where that is not known
    bool is_signed;
};

// What ANCHOR gives the frame's own code, and so what a wrapper is known by.
static inline uintptr_t frame_anchor(const struct frame *frame) {
    return HAS_LINK_REGISTER && frame->return_slot ? (uintptr_t)(frame->return_slot + 1) : frame->cfa;
}

struct cached_row {
    uintptr_t address;
    const struct module *module;
    const struct piece *piece; // of generated code, which has no module
    bool is_signal_frame;
    struct row row;
};

// One flow of control at a time may use it. It starts as zeros.
struct unwinder {
    struct frame frames[MAX_FRAMES]; // innermost first
    unsigned frame_count;
    enum xf_cut cut;  // 0 when the outermost frame was reached
    unsigned calling; // the number of a module that has called the runtime, and so cannot be going away; or 0
    struct python_stack python;

    unsigned generation;
    bool has_read_jit_files;
    struct cfi_scratch scratch;
    struct cached_row cache[CACHED_ROWS];

    bool is_taken;
    struct unwinder *next;
};

// Threads share as many unwinders as are ever in use at once. Signals must wait meanwhile. NULL for want of memory.
struct unwinder *unwinder_take(void);
void unwinder_give_back(struct unwinder *unwinder);

// Finds the frame that the registers are in and at most so many of its callers. It changes the registers.
void unwind(struct unwinder *unwinder, uintptr_t registers[REGISTER_COUNT], struct stack_range own_stack,
            unsigned callers);
