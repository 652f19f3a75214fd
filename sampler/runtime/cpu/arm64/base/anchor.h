// A wrapper is known by the address just above its return address, which is its CFA only on x86. Here that is the top
// of its frame record. A tail call would move the record, and a local variable whose address is taken rules that out.
#pragma once

#define ANCHOR() above_frame_record(__builtin_frame_address(0), &(char){0})

static inline __attribute__((always_inline)) void *above_frame_record(void *record, char *local) {
    __asm__ volatile("" : : "r"(local));
    return (void **)record + 2;
}
