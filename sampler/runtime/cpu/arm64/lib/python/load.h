// A load that gives 0 where there is no memory. It is always the same instruction, so the handler of its fault knows
// it.
#pragma once

#include <ucontext.h>

#include "base/interpose.h"
#include "base/system.h"

// No compiler writes a load with this offset.
static inline uintptr_t load(uintptr_t address) {
    register uintptr_t word __asm__("x0") = address;
    __asm__ volatile("ldr x0, [x0, xzr]" : "+r"(word));
    return word;
}

static inline bool load_survive_fault(ucontext_t *context) {
    const uint32_t instruction = 0xf87f6800, *code = (const uint32_t *)context->uc_mcontext.pc;
    if (!is_own_code(code) || *code != instruction)
        return false;
    context->uc_mcontext.regs[0] = 0;
    context->uc_mcontext.pc += sizeof instruction;
    return true;
}
