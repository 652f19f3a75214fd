// DWARF expressions, as unwind tables use them: for the PLT, signal frames and realigned stacks.
#pragma once

#include "unwind/dwarf.h"
#include "unwind/stack.h"

// Evaluates the expression, which starts with its length, on a stack that holds *value at first.
bool expression_evaluate(cursor expression, const uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack,
                         uintptr_t *value);
