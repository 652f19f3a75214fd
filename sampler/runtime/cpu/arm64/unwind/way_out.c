// The kernel's vDSO has no unwind table, and nor has much assembly, such as OpenBLAS's kernels. But every way from an
// instruction to its function's return puts the stack pointer and the registers back. So one such way is followed, with
// no values: it shows how far the stack pointer is to move, and where each register is to be loaded from.
#include "unwind/bare_code.h"

#include "base/system.h"
#include "unwind/frame_code.h"

enum { FIRST_KEPT = 19, MOST_STORES = 16, MOST_STEPS = 8192, TRIES = 6, WORD = sizeof(uintptr_t) };

// Offsets count from the stack pointer at the start. A rule says where a register's present value was then.
struct way {
    int32_t moved;
    struct row row;
    bool has_signed;
    unsigned store_count;
    struct {
        int32_t offset;
        struct rule rule;
    } stores[MOST_STORES];
};

static bool transfer(struct way *way, unsigned number, int32_t offset, bool loads) {
    if (number < FIRST_KEPT || number > REGISTER_LINK)
        return true;
    struct rule *rule = &way->row.registers[number];
    unsigned store = 0;
    while (store < way->store_count && way->stores[store].offset != offset)
        store++;
    if (loads) {
        *rule = store < way->store_count ? way->stores[store].rule : (struct rule){RULE_AT_OFFSET, 0, offset};
    } else if (store < MOST_STORES) {
        way->stores[store].offset = offset;
        way->stores[store].rule = *rule;
        way->store_count += store == way->store_count;
    }
    return loads || store < MOST_STORES;
}

static void lose(struct way *way, unsigned number) {
    if (number == REGISTER_FRAME || number == REGISTER_LINK)
        way->row.registers[number].kind = RULE_UNDEFINED;
}

// False when the stack pointer gets a value that cannot be followed.
static bool pass(struct way *way, instruction word) {
    bool is_sum = (word & 0x3f800000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000;
    bool is_mask = (word & 0x7f800000) == 0x12000000;
    bool is_of_vectors = word >> 26 & 1 && word >> 27 & 1, is_of_sve = (word >> 25 & 15) == 2;
    struct effect effect;
    if (read_effect(word, &effect)) {
        for (unsigned i = 0; i < effect.count; i++)
            if (!transfer(way, effect.numbers[i], way->moved + effect.offset + (int32_t)i * WORD, effect.loads))
                return false;
        way->moved += effect.moves;
    } else if (is_hint(word)) {
        way->row.is_signed |= authenticates(word) && !way->has_signed;
        way->has_signed |= signs(word);
    } else if (destination_of(word) == REGISTER_STACK) {
        return !is_sum && !is_mask && !is_addvl(word);
    } else if (!is_of_vectors && !is_of_sve) {
        lose(way, destination_of(word));
        if ((word & 0x3e400000) == 0x28400000) // it loads a pair
            lose(way, word >> 10 & 31);
    }
    return true;
}

// In instructions; 0 for a branch through a register.
static int32_t distance_of(instruction branch) {
    return branch >> 25 == 0x6b || branch >> 24 == 0xd4 ? 0
           : is_jump(branch)                            ? signed_field(branch, 0, 26)
                             : signed_field(branch, 5, (branch >> 25 & 0x3f) == 0x1b ? 14 : 19);
}

// The first try takes no branch that it need not. Others take some by chance, so as to get out of a loop.
static bool follow(struct way *way, uintptr_t at, struct extent code, unsigned try) {
    for (uintptr_t step = 0, page = 0; step < MOST_STEPS && at - code.start < code.size; step++) {
        if (at / SMALLEST_PAGE != page && !is_readable(at))
            return false;
        page = at / SMALLEST_PAGE;
        instruction word = *(const instruction *)at;
        int32_t distance = 1;
        if (is_return(word)) {
            way->row.is_signed |= authenticates(word) && !way->has_signed;
            return true;
        } else if (is_direct_call(word) || is_indirect_call(word)) {
            lose(way, REGISTER_LINK);
        } else if (is_jump(word)) {
            distance = distance_of(word);
        } else if (is_branch(word)) {
            distance = try && mix(try, step) % 4 == 0 ? distance_of(word) ?: 1 : 1;
        } else if (word >> 16 == 0 || !pass(way, word)) {
            return false;
        }
        if (!distance)
            return false;
        at += (uintptr_t)distance * sizeof word;
    }
    return false;
}

bool find_row_by_code(uintptr_t pc, bool is_return_address, struct extent code, struct row *row) {
    for (unsigned try = 0; try < TRIES && pc % sizeof(instruction) == 0; try++) {
        struct way way = {.row = cfi_row_at_entry};
        struct rule *rules = way.row.registers;
        if (is_return_address)
            lose(&way, REGISTER_LINK);
        if (!follow(&way, pc, code, try) || way.moved < 0 || rules[REGISTER_LINK].kind == RULE_UNDEFINED ||
            rules[REGISTER_FRAME].kind == RULE_UNDEFINED)
            continue;
        for (unsigned i = FIRST_KEPT; i <= REGISTER_LINK; i++)
            rules[i].value -= way.moved;
        if (rules[REGISTER_LINK].kind == RULE_AT_OFFSET)
            rules[REGISTER_PC] = rules[REGISTER_LINK];
        way.row.cfa.value = way.moved;
        *row = way.row;
        return true;
    }
    return false;
}
