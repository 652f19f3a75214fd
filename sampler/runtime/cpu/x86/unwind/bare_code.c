#include "unwind/bare_code.h"

const struct row cfi_row_at_entry = {
    .cfa = {RULE_IS_REGISTER, REGISTER_STACK, sizeof(uintptr_t)},
    .registers[REGISTER_PC] = {RULE_AT_OFFSET, 0, -(int)sizeof(uintptr_t)},
};

bool is_linkage_stub(const uint8_t *code, const uint8_t *end) {
    if (end - code >= 7 && code[0] == 0xf3 && code[1] == 0x0f && code[2] == 0x1e && code[3] == 0xfa)
        code += 4;
    if (end - code >= 3 && code[0] == 0xf2)
        code++;
    return end - code >= 2 && code[0] == 0xff && code[1] == 0x25;
}
