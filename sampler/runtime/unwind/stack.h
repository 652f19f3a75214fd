// Reading a stack that a wrong unwind table may lead anywhere.
#pragma once

#include "base/system.h"

struct stack_range {
    uintptr_t low;
    uintptr_t high;
};

static inline bool range_holds(struct stack_range stack, uintptr_t address) {
    return address >= stack.low && address < stack.high;
}

struct stack_reader {
    struct stack_range allowed;
    bool is_known;       // the thread's own stack, all of which is mapped
    uintptr_t good_page; // on another stack, the page last found readable
};

// A coroutine or a signal handler may run on a stack whose bounds are not known. So does a program that has raised
// its limit on the stack, for the sake of arrays that may put gigabytes between two frames.
static inline struct stack_reader stack_reader_at(struct stack_range own, uintptr_t pointer) {
    const uintptr_t largest_foreign_stack = (uintptr_t)64 << 30;
    if (range_holds(own, pointer))
        return (struct stack_reader){{pointer - RED_ZONE, own.high}, true, 0};
    return (struct stack_reader){{pointer - RED_ZONE, pointer + largest_foreign_stack}, false, 0};
}

static inline bool stack_read(struct stack_reader *reader, uintptr_t address, uintptr_t *value) {
    if (address < reader->allowed.low || address > reader->allowed.high - sizeof *value || address % sizeof *value)
        return false;
    // The red zone may reach into a guard page.
    bool is_certain = reader->is_known && address >= reader->allowed.low + RED_ZONE;
    uintptr_t page = address / SMALLEST_PAGE;
    if (!is_certain && (page != reader->good_page || page == 0)) {
        if (!is_readable(address))
            return false;
        reader->good_page = page;
    }
    *value = *(const uintptr_t *)address;
    return true;
}
