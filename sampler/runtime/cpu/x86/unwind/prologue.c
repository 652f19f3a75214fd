// Following rbp is not enough: code that does not use it leaves some caller's there, and the frames between would go
// missing. So the frame is read off the function's first instructions, which nearly always push registers, perhaps set
// rbp, and lower rsp. The result counts only if it leads to the return address of a call that could have come here.
// Where the function's start is not known, the nearest one before it that passes this test is taken.
#include "unwind/prologue.h"

#include <string.h>

#include "base/peek.h"
#include "unwind/modules.h"

enum { REGISTER_FRAME = 6, WORD = sizeof(uintptr_t), LONGEST_PROLOGUE = 48, ALIGNMENT = 16, FARTHEST_START = 64 << 10 };
enum { LONGEST_PRELUDE = 256, MOST_WORDS = 256 };
enum {
    REX_B = 0x41,
    PUSH = 0x50,
    PUSH_RBP = 0x55,
    POP = 0x58,
    RETURN = 0xc3,
    CALL = 0xe8,
    INDIRECT = 0xff,
    LONGEST_CALL = 7
};

#define END_BRANCH "\xf3\x0f\x1e\xfa"
#define MOVE_RSP_TO_RBP "\x48\x89\xe5"
#define LOAD_RBP_FROM_RSP "\x48\x8b\xec"
#define SUBTRACT_BYTE_FROM_RSP "\x48\x83\xec"
#define SUBTRACT_FROM_RSP "\x48\x81\xec"

// The length of `call *operand` with this byte after its opcode, and the next; 0 for another instruction.
static unsigned indirect_call_length(uint8_t operand, uint8_t index) {
    unsigned mode = operand >> 6, base = operand & 7;
    bool has_index = mode != 3 && base == 4, is_absolute = mode == 0 && (has_index ? index & 7 : base) == 5;
    return (operand >> 3 & 7) != 2 ? 0 : 2 + has_index + (mode == 1) + 4 * (mode == 2 || is_absolute);
}

// The target is 0 for a call through a pointer.
static bool read_call(uintptr_t after, uintptr_t *target) {
    uint8_t code[LONGEST_CALL + 1] = {0};
    *target = 0;
    if (after < MEMORY_PAGE)
        return false;
    for (unsigned lost = 0; !peek(code + lost, after - LONGEST_CALL + lost, LONGEST_CALL - lost);)
        if (lost || !(lost = LONGEST_CALL - (after % MEMORY_PAGE < LONGEST_CALL ? after % MEMORY_PAGE : LONGEST_CALL)))
            return false; // or else the call is the first thing in its mapping
    int32_t distance;
    memcpy(&distance, code + LONGEST_CALL - sizeof distance, sizeof distance);
    if (code[LONGEST_CALL - sizeof distance - 1] == CALL &&
        is_readable(*target = after + (uintptr_t)(intptr_t)distance))
        return true;
    *target = 0;
    for (unsigned at = 0; at + 2 <= LONGEST_CALL; at++)
        if (code[at] == INDIRECT && indirect_call_length(code[at + 1], code[at + 2]) == LONGEST_CALL - at)
            return true;
    return false;
}

bool follows_call(uintptr_t address) {
    uintptr_t target;
    return read_call(address, &target);
}

// Compiled code reaches generated code only through a pointer.
static bool could_have_called(uintptr_t return_address) {
    uintptr_t target;
    return read_call(return_address, &target) && (!target || (!module_at(return_address) && !module_at(target)));
}

static bool take(const uint8_t **at, const char *bytes) {
    size_t length = 0;
    for (; bytes[length]; length++)
        if ((*at)[length] != (uint8_t)bytes[length])
            return false;
    *at += length;
    return true;
}

// Returns the register, by its DWARF number, of a push or a pop; or -1.
static int take_register(const uint8_t **at, uint8_t opcode) {
    static const int8_t numbers[] = {0, 2, 1, 3, REGISTER_STACK, REGISTER_FRAME, 4, 5};
    bool is_high = **at == REX_B;
    unsigned low = (unsigned)(*at)[is_high] - opcode;
    if (low >= COUNT_OF(numbers))
        return -1;
    *at += 1 + is_high;
    return is_high ? (int)(8 + low) : numbers[low];
}

// The row after so many bytes of a function. False if they do nothing to the stack.
static bool read_prologue(const uint8_t *code, size_t done, struct row *row) {
    *row = cfi_row_at_entry;
    int32_t size = WORD, amount;
    const uint8_t *end = code + (done < LONGEST_PROLOGUE - WORD ? done : LONGEST_PROLOGUE - WORD);
    for (const uint8_t *at = code; at < end && size > 0;) {
        int pushed = take_register(&at, PUSH);
        if (pushed >= 0) {
            size += WORD;
            if (row->registers[pushed].kind == RULE_SAME && pushed != REGISTER_STACK)
                row->registers[pushed] = (struct rule){RULE_AT_OFFSET, 0, -size};
        } else if (take(&at, MOVE_RSP_TO_RBP) || take(&at, LOAD_RBP_FROM_RSP)) {
            row->cfa = (struct rule){RULE_IS_REGISTER, REGISTER_FRAME, size};
        } else if (take(&at, SUBTRACT_BYTE_FROM_RSP)) {
            size += (int8_t)*at++;
        } else if (take(&at, SUBTRACT_FROM_RSP)) {
            memcpy(&amount, at, sizeof amount);
            size = (int32_t)((uint32_t)size + (uint32_t)amount % (1u << 30));
            at += sizeof amount;
        } else if (!take(&at, END_BRANCH)) {
            break;
        }
    }
    if (row->cfa.source == REGISTER_STACK)
        row->cfa.value = size;
    return size > WORD;
}

// Pops and then a return say all that there is to know.
static bool read_epilogue(const uint8_t *code, struct row *row) {
    int popped[REGISTER_COUNT], count = 0;
    while (count < REGISTER_COUNT && (popped[count] = take_register(&code, POP)) >= 0)
        count++;
    *row = cfi_row_at_entry;
    row->cfa.value += count * WORD;
    for (int i = 0; i < count; i++)
        row->registers[popped[i]] = (struct rule){RULE_AT_OFFSET, 0, i * WORD - row->cfa.value};
    return *code == RETURN;
}

// 0 where the row leads nowhere.
static uintptr_t return_address_of(const struct row *row, const uintptr_t registers[REGISTER_COUNT],
                                   struct stack_reader *stack) {
    uintptr_t slot = registers[row->cfa.source] + (uintptr_t)row->cfa.value - WORD, return_address;
    return slot >= registers[REGISTER_STACK] && stack_read(stack, slot, &return_address) ? return_address : 0;
}

static bool leads_to_caller(const struct row *row, const uintptr_t registers[REGISTER_COUNT],
                            struct stack_reader *stack) {
    return could_have_called(return_address_of(row, registers, stack));
}

// Whether a frame holds what may be its true return address, so that it could be a caller's.
static bool may_skip_caller(const struct row *row, const uintptr_t registers[REGISTER_COUNT],
                            struct stack_reader *stack) {
    uintptr_t end = registers[row->cfa.source] + (uintptr_t)row->cfa.value - WORD, word;
    for (uintptr_t slot = registers[REGISTER_STACK], count = 0; slot < end && count < MOST_WORDS; slot += WORD, count++)
        if (stack_read(stack, slot, &word) && (!count || module_at(word)) && could_have_called(word))
            return true;
    return false;
}

// What lies beyond the mapping reads as zeros.
static void copy_code(uint8_t *to, uintptr_t from, size_t size) {
    size_t in_page = MEMORY_PAGE - from % MEMORY_PAGE;
    if (!peek(to, from, size)) {
        memset(to, 0, size);
        peek(to, from, in_page < size ? in_page : size);
    }
}

// One byte in thirty looks like a push, so a guess needs more than that; and off the alignment of functions, rbp.
static bool read_guess(const uint8_t *code, uintptr_t start, uintptr_t counter, struct row *row) {
    return (start % ALIGNMENT == 0 || *code == PUSH_RBP) && read_prologue(code, counter - start, row) &&
           (row->cfa.source == REGISTER_FRAME || row->cfa.value > 2 * WORD || start % MEMORY_PAGE == 0 ||
            *code == *SUBTRACT_FROM_RSP);
}

static bool search_back(const uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack, struct row *row) {
    static uint8_t page[MEMORY_PAGE + LONGEST_PROLOGUE];
    uintptr_t counter = registers[REGISTER_PC], copied = 0;
    for (uintptr_t start = counter; counter - start < FARTHEST_START; start--) {
        if (start / MEMORY_PAGE * MEMORY_PAGE != copied) {
            if (!is_readable(start) || module_at(start))
                return false;
            copy_code(page, copied = start / MEMORY_PAGE * MEMORY_PAGE, sizeof page);
        }
        if (read_guess(page + (start - copied), start, counter, row) && leads_to_caller(row, registers, stack))
            return !may_skip_caller(row, registers, stack);
    }
    return false;
}

// A function may test its stack or its arguments first. One with a frame may have been reached by a jump.
static bool find_frame(uintptr_t start, const uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack,
                       struct row *row) {
    uint8_t code[LONGEST_PRELUDE + LONGEST_PROLOGUE];
    uintptr_t done = registers[REGISTER_PC] - start;
    copy_code(code, start, sizeof code);
    for (uintptr_t at = 0; at < done && at < LONGEST_PRELUDE; at++)
        if (at ? code[at] == PUSH_RBP && read_guess(code + at, start + at, registers[REGISTER_PC], row)
               : read_prologue(code, done, row))
            return follows_call(return_address_of(row, registers, stack));
    *row = cfi_row_at_entry;
    return leads_to_caller(row, registers, stack);
}

bool prologue_find_row(uintptr_t start, const uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack,
                       struct row *row) {
    uint8_t code[LONGEST_PROLOGUE];
    copy_code(code, registers[REGISTER_PC], sizeof code);
    if (read_epilogue(code, row) && leads_to_caller(row, registers, stack))
        return true;
    if (start)
        return find_frame(start, registers, stack, row);
    if (search_back(registers, stack, row))
        return true;
    *row = cfi_row_at_entry; // it may have no frame at all
    return leads_to_caller(row, registers, stack);
}
