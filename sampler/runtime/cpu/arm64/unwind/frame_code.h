// Reading a frame's row off the instructions that make it and that take it down.
#pragma once

#include "unwind/cfi.h"
#include "unwind/instructions.h"

enum { LONGEST_PROLOGUE = 32, LONGEST_EPILOGUE = 24 };

// The row after so many instructions of a function.
void read_prologue(const instruction *code, size_t done, struct row *row);

// The row at the start of so many instructions, after which the function returns. False if that cannot be told.
bool read_epilogue(const instruction *code, size_t count, struct row *row);

// What an instruction does with the stack.
struct effect {
    int32_t moves;  // sp
    int32_t offset; // of the first register, from sp as it was
    unsigned count; // of general registers
    unsigned numbers[2];
    bool loads;
};

// False for one that does nothing with it.
bool read_effect(instruction word, struct effect *effect);

// Whether an instruction moves the stack pointer down, or up.
bool pushes(instruction word);
bool pops(instruction word);
