#include "inline.h"
#include <stdlib.h>

#define KEEP __attribute__((noinline))

long three(long n);

static KEEP long helper(long n) {
    if (n == 78)
        abort();
    innermost(n);
    return sink;
}

#ifdef DROPPED
// Nothing refers to it, so --gc-sections leaves only its debug information.
void dropped(long n) {
#pragma GCC unroll 64
    for (int k = 0; k < 64; k++)
        middle(n + k), middle(n - k), middle(n * k);
}
#endif

KEEP long two(long n) {
    return helper(n) + three(n);
}
