// The unwind tables of generated code have no index, may be wrong, and may be freed at any time. So an FDE is copied,
// with its CIE, before it is read.
#include <string.h>

#include "base/peek.h"
#include "base/system.h"
#include "unwind/jit.h"

enum { LONGEST_CIE = 256, LONGEST_FDE = 32 << 10, SLACK = 1 << 10, MOST_TABLES = 1 << 20 };

struct head {
    uint32_t length; // of what follows it
    uint32_t cie;    // how far back from this field; 0 in a CIE
};

// Zeros follow each copy, so that the reading of a damaged one ends there.
static const uint8_t *copy_fde(uintptr_t fde, struct head head) {
    static struct space space;
    const size_t size = LONGEST_CIE + SLACK + LONGEST_FDE + SLACK;
    uint8_t *cie_copy = space_grow(&space, size, size);
    uintptr_t cie = fde + sizeof head.length - head.cie;
    uint32_t length;
    if (!cie_copy || !peek(&length, cie, sizeof length) || length > LONGEST_CIE || head.length > LONGEST_FDE)
        return NULL;
    uint8_t *copy = cie_copy + LONGEST_CIE + SLACK;
    memset(cie_copy + length, 0, SLACK);
    memset(copy + head.length, 0, SLACK);
    if (!peek(cie_copy, cie, sizeof length + length) || !peek(copy, fde, sizeof length + head.length))
        return NULL;
    *(uint32_t *)cie_copy = length;
    *(struct head *)copy = (struct head){head.length, (uint32_t)(copy + sizeof length - cie_copy)};
    return copy;
}

// Moves to the next FDE, from the start of a record, and returns the code that it covers. Its size is 0 at the end.
static struct extent next_fde(struct jit_table table, uintptr_t *at, uintptr_t *fde) {
    for (struct head head; *at - table.start < table.size && peek(&head, *at, sizeof head) && head.length;) {
        *fde = *at;
        *at += sizeof head.length + head.length;
        const uint8_t *copy = head.cie ? copy_fde(*fde, head) : NULL;
        struct extent code = copy ? cfi_extent_of(copy, *fde + table.shift - (uintptr_t)copy) : (struct extent){0};
        if (code.size)
            return code;
    }
    return (struct extent){0};
}

uintptr_t jit_table_search(struct jit_table table, uintptr_t address, struct extent *code) {
    for (uintptr_t at = table.start, fde = 0; (*code = next_fde(table, &at, &fde)).size;)
        if (address - code->start < code->size)
            return fde;
    return 0;
}

static bool is_expression(struct rule rule) {
    return rule.kind == RULE_AT_EXPRESSION || rule.kind == RULE_IS_EXPRESSION;
}

bool jit_table_row(struct jit_table table, uintptr_t fde, uintptr_t address, struct cfi_scratch *scratch,
                   struct row *row) {
    struct head head;
    const uint8_t *copy = fde && peek(&head, fde, sizeof head) ? copy_fde(fde, head) : NULL;
    if (!copy || !cfi_row_of(copy, fde + table.shift - (uintptr_t)copy, address, scratch, row))
        return false;
    // An expression would outlast the copy.
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (is_expression(row->registers[i]))
            return false;
    return !is_expression(row->cfa);
}

static struct registered {
    struct jit_table table;
    uintptr_t low, high; // of its code
} * registered;
static size_t count;

void jit_tables_add(uintptr_t start) {
    static struct space space;
    struct registered new = {.table = {start, SIZE_MAX, 0}, .low = UINTPTR_MAX};
    uintptr_t at = start, fde;
    for (struct extent code; (code = next_fde(new.table, &at, &fde)).size;) {
        new.low = code.start < new.low ? code.start : new.low;
        new.high = code.start + code.size > new.high ? code.start + code.size : new.high;
    }
    if (count < MOST_TABLES && space_grow(&space, (count + 1) * sizeof new, MOST_TABLES * sizeof new))
        (registered = (struct registered *)space.start)[count++] = new;
}

void jit_tables_remove(uintptr_t start) {
    for (size_t i = count; i-- > 0;) {
        if (registered[i].table.start == start) {
            registered[i] = registered[--count];
            return;
        }
    }
}

struct jit_table jit_tables_find(uintptr_t address) {
    struct extent code;
    for (size_t i = count; i-- > 0;)
        if (address >= registered[i].low && address < registered[i].high &&
            jit_table_search(registered[i].table, address, &code))
            return registered[i].table;
    return (struct jit_table){0};
}
