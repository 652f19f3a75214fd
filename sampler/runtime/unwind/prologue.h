// Finding the caller of generated code that has no unwind table.
#pragma once

#include "unwind/cfi.h"
#include "unwind/stack.h"

// Whether an address, in memory that may not be there, directly follows a call.
bool follows_call(uintptr_t address);

// Works out the row of a frame from how its function begins. start is 0 where that is not known.
// One flow of control at a time may call it.
bool prologue_find_row(uintptr_t start, const uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack,
                       struct row *row);
