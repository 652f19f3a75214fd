// Call frame information: what a module's .eh_frame says about the frame at one address.
#pragma once

#include "base/cpu.h"

// How to get a register's value in the caller, given the CFA: the stack pointer before the call.
enum rule_kind {
    RULE_SAME,          // unchanged
    RULE_UNDEFINED,     // lost; for the return address, this frame is the outermost
    RULE_AT_OFFSET,     // *(CFA + value)
    RULE_IS_OFFSET,     // CFA + value
    RULE_IS_REGISTER,   // register[source] + value
    RULE_AT_EXPRESSION, // *evaluate(value)
    RULE_IS_EXPRESSION, // evaluate(value)
};

struct rule {
    uint8_t kind;
    uint8_t source;
    int32_t value; // an expression is given by its distance from the module's unwind index
};

struct row {
    struct rule cfa;
    struct rule registers[REGISTER_COUNT];
    bool is_signed; // the return address
};

// At a function's first instruction.
extern const struct row cfi_row_at_entry;

enum { MAX_REMEMBERED_ROWS = 8 };

// Working space, which is too large for a small signal stack.
struct cfi_scratch {
    struct row initial;
    struct row remembered[MAX_REMEMBERED_ROWS];
};

// The code that one entry covers: a function, or a part of one.
struct extent {
    uintptr_t start;
    uintptr_t size;
};

// Its size is 0 when no entry covers the address.
struct extent cfi_find_extent(const uint8_t *unwind_index, uintptr_t address);

// False when no entry covers the address, or the entry cannot be understood.
bool cfi_find_row(const uint8_t *unwind_index, uintptr_t address, struct cfi_scratch *scratch, struct row *row,
                  bool *is_signal_frame);

// The same for a copy of an FDE and its CIE. shift leads from the copy to the place that its addresses count from.
struct extent cfi_extent_of(const uint8_t *copy, uintptr_t shift);
bool cfi_row_of(const uint8_t *copy, uintptr_t shift, uintptr_t address, struct cfi_scratch *scratch, struct row *row);
