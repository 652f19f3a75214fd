// Functions that differ only in a number, for where a function's address is all that can be handed over.
#pragma once

enum { STUB_COUNT = 16 };

// clang-format off
#define EACH_STUB(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) \
    each(8) each(9) each(10) each(11) each(12) each(13) each(14) each(15)
// clang-format on

// The number that a target has, or now takes. -1 when all are taken.
static inline int stub_for(void *targets[STUB_COUNT], void *target) {
    for (int i = 0; i < STUB_COUNT; i++) {
        void *present = 0;
        if (__atomic_compare_exchange_n(&targets[i], &present, target, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
            present == target)
            return i;
    }
    return -1;
}
