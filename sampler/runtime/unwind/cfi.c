#include "unwind/cfi.h"

#include <stddef.h>

#include "unwind/dwarf.h"

enum {
    DW_EH_PE_absptr = 0x00,
    DW_EH_PE_uleb128 = 0x01,
    DW_EH_PE_udata2 = 0x02,
    DW_EH_PE_udata4 = 0x03,
    DW_EH_PE_sleb128 = 0x09,
    DW_EH_PE_sdata2 = 0x0a,
    DW_EH_PE_sdata4 = 0x0b,
    DW_EH_PE_format = 0x0f,
    DW_EH_PE_pcrel = 0x10,
    DW_EH_PE_datarel = 0x30,
    DW_EH_PE_relation = 0x70,
};

enum {
    DW_CFA_nop,
    DW_CFA_set_loc,
    DW_CFA_advance_loc1,
    DW_CFA_advance_loc2,
    DW_CFA_advance_loc4,
    DW_CFA_offset_extended,
    DW_CFA_restore_extended,
    DW_CFA_undefined,
    DW_CFA_same_value,
    DW_CFA_register,
    DW_CFA_remember_state,
    DW_CFA_restore_state,
    DW_CFA_def_cfa,
    DW_CFA_def_cfa_register,
    DW_CFA_def_cfa_offset,
    DW_CFA_def_cfa_expression,
    DW_CFA_expression,
    DW_CFA_offset_extended_sf,
    DW_CFA_def_cfa_sf,
    DW_CFA_def_cfa_offset_sf,
    DW_CFA_val_offset,
    DW_CFA_val_offset_sf,
    DW_CFA_val_expression,
    DW_CFA_AARCH64_negate_ra_state = 0x2d,
    DW_CFA_GNU_args_size,
    // These three carry an operand in their low six bits.
    DW_CFA_advance_loc = 0x40,
    DW_CFA_offset = 0x80,
    DW_CFA_restore = 0xc0,
};

struct cie {
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint8_t address_encoding;
    bool has_augmentation_data;
    bool is_signal_frame;
    cursor instructions;
    cursor end;
};

static uintptr_t take_pointer(cursor *at, uint8_t encoding) {
    uintptr_t base = (encoding & DW_EH_PE_relation) == DW_EH_PE_pcrel ? (uintptr_t)*at : 0;
    switch (encoding & DW_EH_PE_format) {
    case DW_EH_PE_uleb128:
        return base + take_uleb(at);
    case DW_EH_PE_sleb128:
        return base + (uintptr_t)take_sleb(at);
    case DW_EH_PE_udata2:
        return base + take_unsigned(at, 2);
    case DW_EH_PE_sdata2:
        return base + (uintptr_t)take_signed(at, 2);
    case DW_EH_PE_udata4:
        return base + take_unsigned(at, 4);
    case DW_EH_PE_sdata4:
        return base + (uintptr_t)take_signed(at, 4);
    default:
        return base + take_unsigned(at, 8);
    }
}

// The last FDE that starts at or before the address, from the sorted table that linkers write.
static cursor search(cursor index, uintptr_t address) {
    if (index[0] != 1 || index[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    cursor at = index + 4;
    take_pointer(&at, index[1]);
    size_t count = take_pointer(&at, index[2]);
    const struct { int32_t start, fde; } __attribute__((packed)) *table = (const void *)at;
    size_t below = 0;
    while (below < count) {
        size_t middle = (below + count) / 2;
        if ((uintptr_t)(index + table[middle].start) <= address)
            below = middle + 1;
        else
            count = middle;
    }
    return below ? index + table[below - 1].fde : NULL;
}

static bool read_cie(cursor at, struct cie *cie) {
    uint64_t length = take_unsigned(&at, 4);
    *cie = (struct cie){.end = at + length};
    at += 4;
    uint8_t version = *at++;
    const char *augmentation = (const char *)at;
    while (*at++)
        continue;
    if (version == 4)
        at += 2; // the sizes of an address and a segment
    cie->code_alignment = take_uleb(&at);
    cie->data_alignment = take_sleb(&at);
    cie->return_column = version == 1 ? *at++ : take_uleb(&at);
    if (cie->return_column >= REGISTER_COUNT)
        return false;
    cie->instructions = at;
    if (*augmentation != 'z')
        return !*augmentation;
    cie->has_augmentation_data = true;
    length = take_uleb(&at);
    if (length > UINT8_MAX)
        return false;
    cie->instructions = at + length;
    while (*++augmentation) {
        if (*augmentation == 'R') {
            cie->address_encoding = *at++;
        } else if (*augmentation == 'P') {
            uint8_t encoding = *at++;
            take_pointer(&at, encoding);
        } else if (*augmentation == 'L') {
            at++;
        } else if (*augmentation == 'S') {
            cie->is_signal_frame = true;
        }
    }
    return true;
}

struct machine {
    cursor index;
    struct cie cie;
    uintptr_t location;
    struct row *row;
    struct cfi_scratch *scratch;
    unsigned remembered;
    int32_t cfa_offset; // as it was before an expression took its place
    struct rule discarded;
};

// Vector registers have rules too, which finding callers does not need.
static struct rule *rule_of(struct machine *machine, uint64_t number) {
    return number < REGISTER_COUNT ? &machine->row->registers[number] : &machine->discarded;
}

static void restore(struct machine *machine, uint64_t number) {
    if (number < REGISTER_COUNT)
        machine->row->registers[number] = machine->scratch->initial.registers[number];
}

static struct rule take_offset(struct machine *machine, cursor *at, enum rule_kind kind, bool is_signed) {
    int64_t factor = is_signed ? take_sleb(at) : (int64_t)take_uleb(at);
    return (struct rule){.kind = kind, .value = (int32_t)(factor * machine->cie.data_alignment)};
}

static struct rule take_expression(struct machine *machine, cursor *at, enum rule_kind kind) {
    struct rule rule = {.kind = kind, .value = (int32_t)(*at - machine->index)};
    uint32_t length = (uint32_t)take_uleb(at); // never backwards
    *at += length;
    return rule;
}

static bool take_source(cursor *at, struct rule *rule) {
    uint64_t number = take_uleb(at);
    rule->kind = RULE_IS_REGISTER;
    rule->source = (uint8_t)number;
    return number < REGISTER_COUNT;
}

static bool set_register_rule(struct machine *machine, uint8_t opcode, cursor *at) {
    struct rule *rule = rule_of(machine, take_uleb(at));
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        *rule = take_offset(machine, at, RULE_AT_OFFSET, opcode == DW_CFA_offset_extended_sf);
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        *rule = take_offset(machine, at, RULE_IS_OFFSET, opcode == DW_CFA_val_offset_sf);
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        *rule = take_expression(machine, at, opcode == DW_CFA_expression ? RULE_AT_EXPRESSION : RULE_IS_EXPRESSION);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        *rule = (struct rule){.kind = opcode == DW_CFA_undefined ? RULE_UNDEFINED : RULE_SAME};
        return true;
    case DW_CFA_register:
        rule->value = 0;
        return take_source(at, rule);
    default:
        return false;
    }
}

static bool execute(struct machine *machine, cursor *at) {
    struct row *row = machine->row;
    uint8_t opcode = *(*at)++;
    uint8_t operand = opcode & 0x3f;
    switch (opcode & 0xc0 ?: opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_AARCH64_negate_ra_state:
        row->is_signed = !row->is_signed;
        return true;
    case DW_CFA_GNU_args_size:
        take_uleb(at);
        return true;
    case DW_CFA_set_loc:
        machine->location = take_pointer(at, machine->cie.address_encoding);
        return true;
    case DW_CFA_advance_loc:
        machine->location += operand * machine->cie.code_alignment;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location += take_unsigned(at, 1u << (opcode - DW_CFA_advance_loc1)) * machine->cie.code_alignment;
        return true;
    case DW_CFA_offset:
        *rule_of(machine, operand) = take_offset(machine, at, RULE_AT_OFFSET, false);
        return true;
    case DW_CFA_restore:
        restore(machine, operand);
        return true;
    case DW_CFA_restore_extended:
        restore(machine, take_uleb(at));
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered == MAX_REMEMBERED_ROWS)
            return false;
        machine->scratch->remembered[machine->remembered++] = *row;
        return true;
    case DW_CFA_restore_state:
        if (machine->remembered == 0)
            return false;
        *row = machine->scratch->remembered[--machine->remembered];
        return true;
    case DW_CFA_def_cfa_register:
        // DWARF forbids this after an expression, but libgcrypt does it, and libgcc's unwinder then takes the old
        // offset.
        if (row->cfa.kind == RULE_IS_EXPRESSION)
            row->cfa.value = machine->cfa_offset;
        return take_source(at, &row->cfa);
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_offset:
        if (opcode == DW_CFA_def_cfa && !take_source(at, &row->cfa))
            return false;
        row->cfa.value = (int32_t)take_uleb(at);
        return row->cfa.kind == RULE_IS_REGISTER;
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        if (opcode == DW_CFA_def_cfa_sf && !take_source(at, &row->cfa))
            return false;
        row->cfa.value = (int32_t)(take_sleb(at) * machine->cie.data_alignment);
        return row->cfa.kind == RULE_IS_REGISTER;
    case DW_CFA_def_cfa_expression:
        if (row->cfa.kind == RULE_IS_REGISTER)
            machine->cfa_offset = row->cfa.value;
        row->cfa = take_expression(machine, at, RULE_IS_EXPRESSION);
        return true;
    default:
        return set_register_rule(machine, opcode, at);
    }
}

static bool run(struct machine *machine, cursor at, cursor end, uintptr_t address) {
    while (at < end && machine->location <= address)
        if (!execute(machine, &at))
            return false;
    return true;
}

struct fde {
    struct extent code;
    cursor rest; // what follows the extent
    cursor end;
};

static bool read_fde(cursor at, uintptr_t shift, struct cie *cie, struct fde *fde) {
    uint64_t length = take_unsigned(&at, 4);
    fde->end = at + length;
    cursor cie_start = at;
    cie_start -= take_unsigned(&at, 4);
    if (length == UINT32_MAX || !read_cie(cie_start, cie))
        return false;
    fde->code.start = take_pointer(&at, cie->address_encoding);
    if ((cie->address_encoding & DW_EH_PE_relation) == DW_EH_PE_pcrel)
        fde->code.start += shift;
    fde->code.size = take_pointer(&at, cie->address_encoding & DW_EH_PE_format);
    fde->rest = at;
    return true;
}

static bool find_fde(const uint8_t *unwind_index, uintptr_t address, struct cie *cie, struct fde *fde) {
    cursor at = search(unwind_index, address);
    return at && read_fde(at, 0, cie, fde) && address - fde->code.start < fde->code.size;
}

struct extent cfi_find_extent(const uint8_t *unwind_index, uintptr_t address) {
    struct cie cie = {0};
    struct fde fde;
    return find_fde(unwind_index, address, &cie, &fde) ? fde.code : (struct extent){0};
}

struct extent cfi_extent_of(const uint8_t *copy, uintptr_t shift) {
    struct cie cie = {0};
    struct fde fde;
    return read_fde(copy, shift, &cie, &fde) ? fde.code : (struct extent){0};
}

static bool run_to(struct machine *machine, const struct fde *fde, uintptr_t address) {
    machine->location = fde->code.start;
    cursor at = fde->rest;
    if (machine->cie.has_augmentation_data) {
        uint64_t length = take_uleb(&at);
        at += length;
    }
    *machine->row = (struct row){.cfa.kind = RULE_UNDEFINED};
    if (at < fde->rest || !run(machine, machine->cie.instructions, machine->cie.end, address))
        return false;
    machine->scratch->initial = *machine->row;
    if (!run(machine, at, fde->end, address))
        return false;
    // A call may leave its return address in a register, and a leaf then has no rule for it.
    uint8_t column = (uint8_t)machine->cie.return_column;
    struct rule *rules = machine->row->registers;
    if (column != REGISTER_PC)
        rules[REGISTER_PC] =
            rules[column].kind == RULE_SAME ? (struct rule){RULE_IS_REGISTER, column, 0} : rules[column];
    return true;
}

bool cfi_find_row(const uint8_t *unwind_index, uintptr_t address, struct cfi_scratch *scratch, struct row *row,
                  bool *is_signal_frame) {
    struct machine machine = {.index = unwind_index, .row = row, .scratch = scratch};
    struct fde fde;
    if (!find_fde(unwind_index, address, &machine.cie, &fde))
        return false;
    *is_signal_frame = machine.cie.is_signal_frame;
    return run_to(&machine, &fde, address);
}

bool cfi_row_of(const uint8_t *copy, uintptr_t shift, uintptr_t address, struct cfi_scratch *scratch, struct row *row) {
    struct machine machine = {.index = copy, .row = row, .scratch = scratch};
    struct fde fde;
    return read_fde(copy, shift, &machine.cie, &fde) && run_to(&machine, &fde, address);
}
