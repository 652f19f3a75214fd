#include "unwind/bare_code.h"

#include <signal.h>

#include "base/system.h"
#include "unwind/instructions.h"

const struct row cfi_row_at_entry = {
    .cfa = {RULE_IS_REGISTER, REGISTER_STACK, 0},
    .registers[REGISTER_PC] = {RULE_IS_REGISTER, REGISTER_LINK, 0},
};

static bool is_scratch(unsigned number) {
    return number == 16 || number == 17;
}

static bool works_out_target(instruction word) {
    return is_hint(word) || (is_scratch(destination_of(word)) && (is_adr(word) || is_add(word) || is_load(word)));
}

bool is_linkage_stub(const uint8_t *code, const uint8_t *end) {
    enum { LONGEST = 6 };
    const instruction push_for_resolver = 0xa9bf7bf0; // stp x16, x30, [sp, -16]!
    const instruction *here = (const instruction *)code, *jump = here;
    if ((uintptr_t)code % sizeof *here || code + LONGEST * sizeof *here > end)
        return false;
    while (jump < here + LONGEST - 1 && works_out_target(*jump))
        jump++;
    while (works_out_target(here[-1]) && jump - here < LONGEST)
        here--;
    return is_br(*jump) && is_scratch(base_of(*jump)) && here[-1] != push_for_resolver;
}

bool returns_from_signal(uintptr_t code) {
    const instruction set_number = 0xd2800008 | SYS_rt_sigreturn << 5, system_call = 0xd4000001;
    const instruction *words = (const instruction *)code;
    return code % sizeof *words == 0 && is_readable(code) && words[0] == set_number && words[1] == system_call;
}

// The stack pointer is at the siginfo. The context holds the registers in the order of their DWARF numbers.
bool find_signal_row(uintptr_t code, struct row *row) {
    if (!returns_from_signal(code) && !returns_from_signal(code - sizeof(instruction)))
        return false;
    *row = cfi_row_at_entry;
    int32_t first = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    for (int i = 0; i < REGISTER_COUNT; i++)
        row->registers[i] = (struct rule){RULE_AT_OFFSET, 0, first + i * (int)sizeof(uintptr_t)};
    return true;
}
