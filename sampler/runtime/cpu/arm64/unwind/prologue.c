// Following x29 is not enough: a leaf leaves its caller's there, and so does code that has no use for it. So the frame
// is read off the function's first instructions, which store x29 and x30, perhaps set x29, and lower sp. The result
// counts only if it leads to the return address of a call that could have come here. Where the function's start is not
// known, it is taken to follow the nearest return or padding before a prologue that passes this test.
#include "unwind/prologue.h"

#include <string.h>

#include "base/peek.h"
#include "unwind/instructions.h"
#include "unwind/modules.h"

enum { WORD = sizeof(uintptr_t), LONGEST_PROLOGUE = 32, LONGEST_EPILOGUE = 16, FARTHEST_START = 64 << 10 };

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

// What an instruction does with the stack.
struct effect {
    int32_t moves;  // sp
    int32_t offset; // of the first register, from sp as it was
    unsigned count; // of general registers
    unsigned numbers[2];
    bool loads;
};

static bool read_effect(instruction word, struct effect *effect) {
    enum { AFTER = 1, BEFORE = 3 };
    *effect = (struct effect){.numbers = {destination_of(word), word >> 10 & 31}, .loads = word >> 22 & 1};
    int32_t amount;
    unsigned indexing = 0;
    if (base_of(word) != REGISTER_STACK) {
        return false;
    } else if ((word & 0xbf80001f) == 0x9100001f) { // add or sub sp, sp, constant
        effect->moves = (word >> 30 & 1 ? -1 : 1) * (int32_t)((word >> 10 & 0xfff) << (word >> 22 & 1) * 12);
        return true;
    } else if ((word & 0x3a000000) == 0x28000000) { // a pair, perhaps of vectors
        bool is_vector = word >> 26 & 1;
        amount = signed_field(word, 15, 7) * (4 << (word >> (is_vector ? 30 : 31)));
        indexing = word >> 23 & 3;
        effect->count = word >> 26 == 0x2a ? 2 : 0;
    } else if ((word & 0xfba00400) == 0xf8000400) { // one, and sp moves
        amount = signed_field(word, 12, 9);
        indexing = word >> 10 & 3;
        effect->count = !(word >> 26 & 1);
    } else if ((word & 0xfb800000) == 0xf9000000) { // one
        amount = (int32_t)(word >> 10 & 0xfff) * WORD;
        effect->count = !(word >> 26 & 1);
    } else {
        return false;
    }
    effect->moves = indexing == AFTER || indexing == BEFORE ? amount : 0;
    effect->offset = indexing == AFTER ? 0 : amount;
    return true;
}

static void note_places(struct row *row, const struct effect *effect, int32_t from_cfa) {
    enum { FIRST_KEPT = 19 };
    for (unsigned i = 0; i < effect->count; i++) {
        unsigned number = effect->numbers[i];
        if (number >= FIRST_KEPT && number <= REGISTER_LINK && row->registers[number].kind == RULE_SAME)
            row->registers[number] = (struct rule){RULE_AT_OFFSET, 0, from_cfa + effect->offset + (int32_t)i * WORD};
    }
    if (row->registers[REGISTER_LINK].kind == RULE_AT_OFFSET)
        row->registers[REGISTER_PC] = row->registers[REGISTER_LINK];
}

static bool is_jump(instruction word) {
    return (word & 0x7c000000) == 0x14000000 || word >> 25 == 0x6b;
}

// The row after so many instructions of a function. Others may be scheduled among those that make the frame.
static void read_prologue(const instruction *code, size_t done, struct row *row) {
    *row = cfi_row_at_entry;
    int32_t size = 0;
    for (size_t i = 0; i < done && i < LONGEST_PROLOGUE && !is_jump(code[i]); i++) {
        struct effect effect;
        if ((code[i] & 0xffc003ff) == 0x910003fd) { // add x29, sp, constant
            row->cfa = (struct rule){RULE_IS_REGISTER, REGISTER_FRAME, size - (int32_t)(code[i] >> 10 & 0xfff)};
        } else if (read_effect(code[i], &effect) && effect.moves <= 0) {
            if (!effect.loads)
                note_places(row, &effect, -size);
            size -= effect.moves;
        }
    }
    if (row->cfa.source == REGISTER_STACK)
        row->cfa.value = size;
}

// Loads from the stack and then a return say all that there is to know.
static bool read_epilogue(const instruction *code, struct row *row) {
    struct effect effect;
    int32_t size = 0;
    size_t length = 0;
    for (; !is_return(code[length]); length++) {
        if (length + 1 == LONGEST_EPILOGUE || (!read_effect(code[length], &effect) && !is_hint(code[length])) ||
            (effect.count && !effect.loads))
            return false;
        size += effect.moves;
    }
    *row = cfi_row_at_entry;
    row->cfa.value = size;
    for (size_t i = 0; i < length; i++, size -= effect.moves)
        if (read_effect(code[i], &effect))
            note_places(row, &effect, -size);
    return true;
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
    if (read_epilogue(code, row) && leads_to_caller(row, registers, stack, could_have_called))
        return true;
    return start ? find_frame(start, registers, stack, row, follows_call) : search_back(registers, stack, row);
}
