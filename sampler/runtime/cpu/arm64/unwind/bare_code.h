// The rows of code that linkers and the kernel leave without an unwind table.
#pragma once

#include "unwind/cfi.h"

// Whether code is a stub of the PLT, or a veneer: it only works out an address in x16 or x17, and jumps there.
bool is_linkage_stub(const uint8_t *code, const uint8_t *end);

// Whether code is the system call that ends a signal's handler.
bool returns_from_signal(uintptr_t code);

// If so, gives the row of the signal's frame.
bool find_signal_row(uintptr_t code, struct row *row);

// Corrects a table's row by the code, where compilers and authors of assembly are known to leave it wrong.
void mend_row(const uint8_t *unwind_index, uintptr_t address, bool is_return_address, struct row *row);

// A far jump to a traced function's copy lies over code whose rows differ. This takes interrupted registers back to its
// start.
void leave_planted_jump(uintptr_t registers[REGISTER_COUNT]);

// Works out a row from the instructions that follow, which lie within this code. way_out.c has it.
bool find_row_by_code(uintptr_t pc, bool is_return_address, struct extent code, struct row *row);
