#include "unwind/bare_code.h"

#include <signal.h>

#include "base/interpose.h"
#include "base/system.h"
#include "unwind/frame_code.h"
#include "unwind/modules.h"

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
    return words[0] == set_number && words[1] == system_call;
}

// The stack pointer is at the siginfo. The context holds the registers in the order of their DWARF numbers.
bool find_signal_row(uintptr_t code, struct row *row) {
    uintptr_t before = code - sizeof(instruction);
    if (code % sizeof(instruction) || !is_readable(before) ||
        !(returns_from_signal(code) || returns_from_signal(before)))
        return false;
    *row = cfi_row_at_entry;
    int32_t first = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    for (int i = 0; i < REGISTER_COUNT; i++)
        row->registers[i] = (struct rule){RULE_AT_OFFSET, 0, first + i * (int)sizeof(uintptr_t)};
    return true;
}

// By a return or a tail call.
static bool leaves(const instruction *branch, struct extent function) {
    const instruction end_of_probe = 0xa8c17bf0; // ldp x16, x30, [sp], 16
    uintptr_t target = (uintptr_t)(branch + signed_field(*branch, 0, 26));
    bool is_direct = is_jump(*branch) && *branch >> 26 == 5,
         follows_pop = (uintptr_t)branch > function.start && pops(branch[-1]) && branch[-1] != end_of_probe;
    return is_return(*branch) ||
           (follows_pop && (is_br(*branch) || (is_direct && target - function.start >= function.size)));
}

static void mend_prologue(const instruction *here, struct extent function, struct row *row) {
    const instruction *first = here;
    for (const instruction *at = here - 1;
         (uintptr_t)at >= function.start && here - at <= LONGEST_PROLOGUE && !is_branch(*at) && !pops(*at); at--)
        first = pushes(*at) ? at : first;
    bool is_signed = row->is_signed;
    if (first < here)
        read_prologue(first, (size_t)(here - first), row);
    row->is_signed = is_signed;
}

static void mend_epilogue(const instruction *here, struct extent function, struct row *row) {
    const instruction *branch = here;
    while ((uintptr_t)(branch + 1) - function.start < function.size && branch - here < LONGEST_EPILOGUE &&
           !is_branch(*branch))
        branch++;
    if (leaves(branch, function))
        read_epilogue(here, (size_t)(branch - here), row);
}

// Before release 15, LLVM describes a frame only once all of it is there, and never says that it has gone. And assembly
// may have a table with no rules, as libomp has where it calls a region; but a function that calls has saved x30.
void mend_row(const uint8_t *unwind_index, uintptr_t address, bool is_return_address, struct row *row) {
    struct rule counter = row->registers[REGISTER_PC];
    bool has_frame = row->cfa.kind != RULE_IS_REGISTER || row->cfa.source != REGISTER_STACK || row->cfa.value != 0;
    bool is_unsaved = counter.kind == RULE_IS_REGISTER && counter.source == REGISTER_LINK;
    if (is_own_code((const void *)address) || counter.kind == RULE_UNDEFINED ||
        (is_return_address ? has_frame || !is_unsaved : address % sizeof(instruction) != 0))
        return;
    struct extent function = cfi_find_extent(unwind_index, address);
    if (is_return_address)
        read_prologue((const instruction *)function.start, (address - function.start) / sizeof(instruction), row);
    else
        (has_frame ? mend_epilogue : mend_prologue)((const instruction *)address, function, row);
}

static bool adds_to_x16(instruction word) {
    return destination_of(word) == 16 && (is_adr(word) || is_add(word));
}

void leave_planted_jump(uintptr_t registers[REGISTER_COUNT]) {
    const instruction push_x16_x30 = 0xa9bf7bf0, br_x16 = 0xd61f0200;
    const instruction *here = (const instruction *)registers[REGISTER_PC];
    const struct module *module = module_at((uintptr_t)here);
    if (!module || !module->record->plan || (uintptr_t)here % sizeof *here || !is_readable((uintptr_t)here) ||
        !(adds_to_x16(*here) || *here == br_x16))
        return;
    for (const instruction *start = here - 1; start >= here - 3 && is_readable((uintptr_t)start); start--)
        if (start[0] == push_x16_x30 && adds_to_x16(start[1]) && adds_to_x16(start[2]) && start[3] == br_x16) {
            registers[REGISTER_PC] = (uintptr_t)start;
            registers[REGISTER_STACK] += 2 * sizeof(uintptr_t);
        }
}
