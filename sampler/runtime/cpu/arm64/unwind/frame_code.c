#include "unwind/frame_code.h"

enum { WORD = sizeof(uintptr_t) };

bool read_effect(instruction word, struct effect *effect) {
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

// Others may be scheduled among the instructions that make the frame.
void read_prologue(const instruction *code, size_t done, struct row *row) {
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

// Whether it may set x29, x30 or sp. A comparison names register 31 too, as the zero register.
static bool may_change_frame(instruction word) {
    bool is_pair = (word & 0x3a000000) == 0x28000000, compares = destination_of(word) == 31 && word >> 29 & 1;
    return (destination_of(word) >= REGISTER_FRAME && !compares) || (is_pair && (word >> 10 & 31) >= REGISTER_FRAME);
}

bool read_epilogue(const instruction *code, size_t count, struct row *row) {
    struct effect effect;
    int32_t size = 0;
    for (size_t i = 0; i < count; i++) {
        if (read_effect(code[i], &effect) ? effect.moves < 0 || (!effect.loads && effect.count)
                                          : !is_hint(code[i]) && may_change_frame(code[i]))
            return false;
        size += effect.moves;
    }
    *row = cfi_row_at_entry;
    row->cfa.value = size;
    for (size_t i = 0; i < count; i++, size -= effect.moves) {
        if (read_effect(code[i], &effect))
            note_places(row, &effect, -size);
        row->is_signed |= authenticates(code[i]);
    }
    row->is_signed |= authenticates(code[count]);
    return true;
}

bool pushes(instruction word) {
    struct effect effect;
    return read_effect(word, &effect) && effect.moves < 0;
}

bool pops(instruction word) {
    struct effect effect;
    return read_effect(word, &effect) && effect.moves > 0;
}
