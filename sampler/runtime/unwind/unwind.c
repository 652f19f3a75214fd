// libgcc's unwinder crashes when a signal lands in a C++ throw, and libunwind deadlocks with
// dlopen. This one reads the same tables, but shares nothing with the code that it interrupts,
// and checks each read of the stack. When it cannot go on, it says why and keeps what it has.
#include "unwind/unwind.h"

#include "store/xf_generated.h"
#include "unwind/bare_code.h"
#include "unwind/expression.h"
#include "unwind/generated.h"

static const struct row outermost_row = {
    .cfa = {RULE_IS_REGISTER, REGISTER_STACK, sizeof(uintptr_t)},
    .registers[REGISTER_PC].kind = RULE_UNDEFINED,
};

static bool fill(struct unwinder *unwinder, struct cached_row *entry, uintptr_t address, bool is_return_address) {
    const struct module *module = entry->module;
    entry->is_signal_frame = false;
    bool has_row = module->unwind_index && cfi_find_row(module->unwind_index, address, &unwinder->scratch, &entry->row,
                                                        &entry->is_signal_frame);
    if ((!has_row || entry->is_signal_frame) && find_signal_row(address + is_return_address, &entry->row))
        return entry->is_signal_frame = true;
    if (has_row)
        mend_row(module->unwind_index, address, is_return_address, &entry->row);
    if (has_row)
        return true;
    if (!is_return_address && is_linkage_stub((const uint8_t *)address, (const uint8_t *)module->end))
        entry->row = cfi_row_at_entry;
    else if (module->info.dlpi_addr == _r_debug.r_ldbase) // the loader's entry point has no table
        entry->row = outermost_row;
    else
        return find_row_by_code(address + is_return_address, is_return_address,
                                (struct extent){module->start, module->end - module->start}, &entry->row);
    return true;
}

// Sets entry->module even when it fails.
static enum xf_cut look_up(struct unwinder *unwinder, struct cached_row *entry, uintptr_t address,
                           bool is_return_address) {
    // A library may have come where generated code was.
    bool is_cached = address != 0 && entry->address == address && (entry->module || !module_at(address));
    if (!is_cached) {
        entry->address = 0;
        entry->piece = NULL;
        entry->module = module_at(address) ?: modules_discover ? modules_discover(address) : NULL;
        if (entry->module)
            ((struct module *)entry->module)->was_on_stack = true;
    }
    // An emulator may have no vDSO to return from a signal through.
    if (!entry->module && find_signal_row(address + is_return_address, &entry->row)) {
        entry->is_signal_frame = true;
        return 0;
    }
    if (!entry->module)
        return XF_CUT_NO_TABLE;
    if (!module_is_stable(entry->module) && entry->module->record->number != unwinder->calling)
        return XF_CUT_UNLOADING;
    // libc closes its own plug-ins without a word.
    if (!is_cached && entry->module->can_unload && !is_readable((uintptr_t)entry->module->unwind_index))
        return XF_CUT_NO_TABLE;
    if (!is_cached && !fill(unwinder, entry, address, is_return_address))
        return XF_CUT_NO_TABLE;
    entry->address = address;
    return 0;
}

static bool apply(struct rule rule, const struct module *module, const uintptr_t registers[REGISTER_COUNT],
                  uintptr_t cfa, struct stack_reader *stack, uintptr_t *value) {
    switch (rule.kind) {
    case RULE_AT_OFFSET:
        return stack_read(stack, cfa + (uintptr_t)(intptr_t)rule.value, value);
    case RULE_IS_OFFSET:
        *value = cfa + (uintptr_t)(intptr_t)rule.value;
        return true;
    case RULE_IS_REGISTER:
        *value = registers[rule.source] + (uintptr_t)(intptr_t)rule.value;
        return true;
    case RULE_AT_EXPRESSION:
    case RULE_IS_EXPRESSION:
        *value = cfa;
        return expression_evaluate(module->unwind_index + rule.value, registers, stack, value) &&
               (rule.kind == RULE_IS_EXPRESSION || stack_read(stack, *value, value));
    default:
        return false;
    }
}

static uintptr_t *find_return_slot(const struct cached_row *entry, const uintptr_t registers[REGISTER_COUNT],
                                   uintptr_t cfa, struct stack_reader *stack) {
    struct rule rule = entry->row.registers[REGISTER_PC];
    uintptr_t slot = CALL_PUSHES ? cfa - CALL_PUSHES : 0;
    if (HAS_LINK_REGISTER && (rule.kind == RULE_AT_OFFSET || rule.kind == RULE_AT_EXPRESSION)) {
        rule.kind = rule.kind == RULE_AT_OFFSET ? RULE_IS_OFFSET : RULE_IS_EXPRESSION;
        apply(rule, entry->module, registers, cfa, stack, &slot);
    }
    return (uintptr_t *)slot;
}

// Turns a frame's registers into its caller's.
static bool step(const struct cached_row *entry, uintptr_t registers[REGISTER_COUNT], struct stack_reader *stack,
                 struct frame *frame) {
    uintptr_t cfa;
    if (!apply(entry->row.cfa, entry->module, registers, 0, stack, &cfa))
        return false;
    uintptr_t caller[REGISTER_COUNT];
    for (int i = 0; i < REGISTER_COUNT; i++) {
        uintptr_t value;
        // In an epilogue a rule may be stale. That matters only if a caller's frame rests on the register.
        struct rule rule = entry->row.registers[i];
        if (rule.kind != RULE_SAME && apply(rule, entry->module, registers, cfa, stack, &value))
            caller[i] = value;
        else if (i == REGISTER_PC)
            return false;
        else
            caller[i] = i == REGISTER_STACK ? cfa : registers[i];
    }
    caller[REGISTER_PC] = strip_signature(caller[REGISTER_PC]);
    // A function that keeps its return address in a register may have a frame of no size. But it is not its own caller.
    if (!entry->is_signal_frame &&
        caller[REGISTER_STACK] < registers[REGISTER_STACK] + (caller[REGISTER_PC] == registers[REGISTER_PC]))
        return false;
    *frame = (struct frame){frame->code, cfa, find_return_slot(entry, registers, cfa, stack), entry->row.is_signed};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers[i] = caller[i];
    return true;
}

static enum xf_cut walk(struct unwinder *unwinder, uintptr_t registers[REGISTER_COUNT], struct stack_range own_stack,
                        unsigned callers) {
    struct stack_reader stack = stack_reader_at(own_stack, registers[REGISTER_STACK]);
    for (bool is_return_address = false;;) {
        if (!is_return_address)
            leave_planted_jump(registers);
        // A call that never returns may be the last instruction of its function.
        uintptr_t address = registers[REGISTER_PC] - is_return_address;
        struct cached_row *entry = &unwinder->cache[mix(0, address) % CACHED_ROWS];
        enum xf_cut cut = look_up(unwinder, entry, address, is_return_address);
        xf_code code = module_code(entry->module, address);
        if (!entry->module && cut) {
            // While a library is being closed, one that has just been opened cannot be discovered.
            xf_code generated = modules_closing ? 0 : generated_look_up(unwinder, entry, address, registers, &stack);
            if (!generated && is_return_address)
                return XF_CUT_BAD_TABLE;
            code = generated ?: code;
            cut = !generated ? cut : entry->address ? 0 : (enum xf_cut)XF_CUT_GENERATED;
        }
        struct frame *frame = &unwinder->frames[unwinder->frame_count++];
        *frame = (struct frame){.code = code, .cfa = registers[REGISTER_STACK] + sizeof(uintptr_t)};
        if (cut || entry->row.registers[REGISTER_PC].kind == RULE_UNDEFINED)
            return cut;
        if (!step(entry, registers, &stack, frame))
            return XF_CUT_BAD_TABLE;
        if (unwinder->frame_count > callers)
            return callers == MAX_FRAMES - 1 ? XF_CUT_TOO_DEEP : XF_CUT_BY_REQUEST;
        is_return_address = !entry->is_signal_frame;
        if (entry->is_signal_frame)
            stack = stack_reader_at(own_stack, registers[REGISTER_STACK]);
    }
}

void unwind(struct unwinder *unwinder, uintptr_t registers[REGISTER_COUNT], struct stack_range own_stack,
            unsigned callers) {
    unsigned generation = __atomic_load_n(&modules_generation, __ATOMIC_ACQUIRE);
    if (unwinder->generation != generation) {
        unwinder->generation = generation;
        for (int i = 0; i < CACHED_ROWS; i++)
            unwinder->cache[i].address = 0;
    }
    unwinder->frame_count = 0;
    unwinder->has_read_jit_files = false;
    unwinder->cut = walk(unwinder, registers, own_stack, callers);
    python_unwind(unwinder, callers);
}

static bool try_to_take(struct unwinder *unwinder) {
    return !__atomic_test_and_set(&unwinder->is_taken, __ATOMIC_ACQUIRE);
}

struct unwinder *unwinder_take(void) {
    static struct unwinder first;
    static THREAD_LOCAL struct unwinder *latest; // its cache knows this thread's code
    if (latest && try_to_take(latest))
        return latest;
    for (latest = &first; latest; latest = __atomic_load_n(&latest->next, __ATOMIC_ACQUIRE))
        if (try_to_take(latest))
            return latest;
    if (!(latest = map_memory(sizeof *latest)))
        return NULL;
    latest->is_taken = true;
    while (!__atomic_compare_exchange_n(&first.next, &latest->next, latest, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        ;
    return latest;
}

void unwinder_give_back(struct unwinder *unwinder) {
    unwinder->calling = 0;
    __atomic_clear(&unwinder->is_taken, __ATOMIC_RELEASE);
}
