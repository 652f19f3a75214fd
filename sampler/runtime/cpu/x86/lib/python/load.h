// A load that gives 0 where there is no memory. It is always the same instruction, so the handler of its fault knows
// it.
#pragma once

#include <ucontext.h>

#include "base/interpose.h"
#include "base/system.h"

static inline uintptr_t load(uintptr_t address) {
    uintptr_t word;
    __asm__ volatile("movq (%%rdi), %%rax" : "=a"(word) : "D"(address));
    return word;
}

static inline bool load_survive_fault(ucontext_t *context) {
    static const uint8_t bytes[] = {0x48, 0x8b, 0x07};
    greg_t *registers = context->uc_mcontext.gregs;
    const uint8_t *code = (const uint8_t *)registers[REG_RIP];
    if (!is_own_code(code) || code[0] != bytes[0] || code[1] != bytes[1] || code[2] != bytes[2])
        return false;
    registers[REG_RAX] = 0;
    registers[REG_RIP] += (greg_t)sizeof bytes;
    return true;
}
