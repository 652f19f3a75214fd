// The jump that leads from a function's old entry to its copy.
#pragma once

#include "base/cpu.h"

// Of the pointers in unwind tables. An adrp has twice that.
enum { BRANCH_REACH = INT32_MAX };

// Adds to the distance in an adrp, which is in two pieces.
static inline uint32_t add_pages(uint32_t adrp, uint64_t pages) {
    const uint32_t low = 3 << 29, high = 0x7ffff << 5;
    uint32_t sum = (uint32_t)pages + ((adrp & low) >> 29 | (adrp & high) >> 3);
    return (adrp & ~(low | high)) | (sum << 29 & low) | (sum << 3 & high);
}

// The far form saves its register, and lands just ahead of the target, where the copy takes that back.
static inline void write_jump(uintptr_t address, uintptr_t target) {
    const uint32_t jump = 0x14000000, push_x16_x30 = 0xa9bf7bf0, adrp_x16 = 0x90000010, add_x16 = 0x91000210,
                   br_x16 = 0xd61f0200;
    const uintptr_t direct_reach = 128 << 20, arrival = target - 8;
    uint32_t *code = (uint32_t *)address;
    if (target - address + direct_reach < 2 * direct_reach) {
        *code++ = jump | ((target - address) / 4 & 0x3ffffff);
    } else {
        *code++ = push_x16_x30;
        *code++ = add_pages(adrp_x16, (arrival >> 12) - ((address + 4) >> 12));
        *code++ = add_x16 | (arrival & 0xfff) << 10;
        *code++ = br_x16;
    }
    sync_code((const void *)address, (uintptr_t)code - address);
}

// Adds to a field that holds a distance in pages.
static inline void fix_up_page(void *field, uint64_t shift) {
    *(uint32_t *)field = add_pages(*(uint32_t *)field, shift >> 12);
    sync_code(field, sizeof(uint32_t));
}
