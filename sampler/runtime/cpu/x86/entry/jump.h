// The jump that leads from a function's old entry to its copy.
#pragma once

#include <stdint.h>
#include <string.h>

enum { BRANCH_REACH = INT32_MAX };

static inline void write_jump(uintptr_t address, uintptr_t target) {
    struct __attribute__((packed)) {
        uint8_t opcode;
        uint32_t distance;
    } jump = {0xe9, (uint32_t)(target - address - sizeof jump)};
    memcpy((void *)address, &jump, sizeof jump);
}

// No field holds a distance in pages.
static inline void fix_up_page(void *field, uint64_t shift) {
    (void)field;
    (void)shift;
}
