// Changing code that other threads may be running. Each patch turns a direct jump into a nop, which is one of the few
// changes that the architecture allows then.
#pragma once

#include <link.h>
#include <sys/mman.h>

#include "base/cpu.h"

// The loader has turned on BTI for a module that is marked for it, and that must not be lost.
static inline int code_access(const struct dl_phdr_info *module) {
    enum { PROPERTIES = 0x6474e553, HEADER_WORDS = 4, HAS_BTI = 1 << 17, CHECK_TARGETS = 0x10 };
    const uint32_t features = 0xc0000000, branch_targets = 1;
    for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
        const uint32_t *words = (const uint32_t *)(module->dlpi_addr + segment->p_vaddr);
        size_t count = segment->p_type == PROPERTIES && getauxval(AT_HWCAP2) & HAS_BTI ? segment->p_memsz / 4 : 0;
        for (size_t i = HEADER_WORDS; i + 2 < count; i += 2 + (words[i + 1] + 7ul) / 8 * 2)
            if (words[i] == features && words[i + 2] & branch_targets)
                return PROT_READ | PROT_EXEC | CHECK_TARGETS;
    }
    return PROT_READ | PROT_EXEC;
}

static inline bool code_is_as_built(uintptr_t address, uint8_t first_byte) {
    enum { DIRECT_JUMP = 5 };
    (void)first_byte;
    return *(const volatile uint32_t *)address >> 26 == DIRECT_JUMP;
}

static inline void code_store(uintptr_t address, const uint8_t *bytes, unsigned size) {
    typedef uint32_t __attribute__((aligned(1), may_alias)) instruction;
    *(volatile uint32_t *)address = *(const instruction *)bytes;
    sync_code((const void *)address, size);
}
