// Following x29 is not enough: a leaf leaves its caller's there, and so does code that has no use for it. So the frame
// is read off the function's first instructions, which store x29 and x30, perhaps set x29, and lower sp. The result
// counts only if it leads to the return address of a call that could have come here. Where the function's start is not
// known, it is taken to follow the nearest return or padding before a prologue that passes this test.
#include "unwind/prologue.h"

#include <string.h>

#include "base/peek.h"
#include "unwind/frame_code.h"
#include "unwind/modules.h"

enum { FARTHEST_START = 64 << 10 };

static bool read_call(uintptr_t after, instruction *call) {
    return after % sizeof *call == 0 && peek(call, after - sizeof *call, sizeof *call) &&
           (is_direct_call(*call) || is_indirect_call(*call));
}

bool follows_call(uintptr_t address) {
    instruction call;
    return read_call(address, &call);
}

// Compiled code reaches generated code only through a pointer.
static bool could_have_called(uintptr_t return_address) {
    instruction call;
    if (!read_call(return_address, &call))
        return false;
    uintptr_t target = return_address + (uintptr_t)(signed_field(call, 0, 26) - 1) * sizeof call;
    return is_indirect_call(call) || (!module_at(return_address) && !module_at(target));
}

static bool leads_to_caller(const struct row *row, const uintptr_t registers[REGISTER_COUNT],
                            struct stack_reader *stack, bool (*is_fit)(uintptr_t return_address)) {
    struct rule rule = row->registers[REGISTER_PC];
    uintptr_t address = registers[REGISTER_LINK], cfa = registers[row->cfa.source] + (uintptr_t)row->cfa.value;
    if (rule.kind == RULE_AT_OFFSET && !stack_read(stack, cfa + (uintptr_t)rule.value, &address))
        return false;
    address = strip_signature(address);
    return cfa >= registers[REGISTER_STACK] && address != registers[REGISTER_PC] && is_fit(address);
}

// What lies beyond the mapping reads as zeros.
static void copy_code(instruction *to, uintptr_t from, size_t size) {
    size_t in_page = SMALLEST_PAGE - from % SMALLEST_PAGE;
    if (!peek(to, from, size)) {
        memset(to, 0, size);
        peek(to, from, in_page < size ? in_page : size);
    }
}

static bool find_frame(uintptr_t start, const uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack,
                       struct row *row, bool (*is_fit)(uintptr_t return_address)) {
    instruction code[LONGEST_PROLOGUE];
    copy_code(code, start, sizeof code);
    read_prologue(code, (registers[REGISTER_PC] - start) / sizeof *code, row);
    return leads_to_caller(row, registers, stack, is_fit);
}

// A function may return early, so one that seems to be a leaf may be the rest of another. That one's x30 follows a call
// of its own, which lies between here and its start.
static bool search_back(const uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack, struct row *row) {
    static instruction page[SMALLEST_PAGE / sizeof(instruction)];
    uintptr_t counter = registers[REGISTER_PC], copied = 0;
    bool has_passed_call = false;
    for (uintptr_t start = counter; counter - start < FARTHEST_START; start -= sizeof *page) {
        uintptr_t before = start - sizeof *page;
        bool is_first = false;
        if (before / sizeof page * sizeof page != copied) {
            is_first = !is_readable(before) || module_at(before);
            copy_code(page, copied = before / sizeof page * sizeof page, sizeof page);
        }
        instruction word = is_first ? 0 : page[before % sizeof page / sizeof *page];
        has_passed_call |= is_direct_call(word) || is_indirect_call(word);
        if ((!word || is_return(word)) && find_frame(start, registers, stack, row, could_have_called) &&
            (row->registers[REGISTER_PC].kind == RULE_AT_OFFSET ||
             (!has_passed_call && strip_signature(registers[REGISTER_LINK]) - start > FARTHEST_START)))
            return true;
        if (!word)
            return false;
    }
    return false;
}

bool prologue_find_row(uintptr_t start, const uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack,
                       struct row *row) {
    instruction code[LONGEST_EPILOGUE];
    if (registers[REGISTER_PC] % sizeof *code)
        return false;
    copy_code(code, registers[REGISTER_PC], sizeof code);
    size_t count = 0;
    while (count + 1 < LONGEST_EPILOGUE && !is_branch(code[count]))
        count++;
    if (is_return(code[count]) && read_epilogue(code, count, row) &&
        leads_to_caller(row, registers, stack, could_have_called))
        return true;
    return start ? find_frame(start, registers, stack, row, follows_call) : search_back(registers, stack, row);
}
