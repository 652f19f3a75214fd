// The rows of code that linkers and the kernel leave without an unwind table.
#pragma once

#include "unwind/cfi.h"

// Whether code is a PLT stub's `[endbr64] [bnd] jmp *slot(%rip)`. lld gives these no unwind table.
bool is_linkage_stub(const uint8_t *code, const uint8_t *end);

// libc gives the end of a signal's handler a table.
static inline bool find_signal_row(uintptr_t code, struct row *row) {
    (void)code;
    (void)row;
    return false;
}

// Compilers' tables hold at every instruction.
static inline void mend_row(const uint8_t *unwind_index, uintptr_t address, bool is_return_address, struct row *row) {
    (void)unwind_index;
    (void)address;
    (void)is_return_address;
    (void)row;
}

// The jump to a traced function's copy is one instruction.
static inline void leave_planted_jump(uintptr_t registers[REGISTER_COUNT]) {
    (void)registers;
}

// Instructions of many lengths cannot be followed without a decoder.
static inline bool find_row_by_code(uintptr_t pc, bool is_return_address, struct extent code, struct row *row) {
    (void)pc;
    (void)is_return_address;
    (void)code;
    (void)row;
    return false;
}
