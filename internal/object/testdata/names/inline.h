extern volatile long sink;

static inline __attribute__((always_inline)) void innermost(long n) {
    sink = sink * 3 + n;
}

static inline __attribute__((always_inline)) void middle(long n) {
    for (long k = 0; k < n; k++)
        innermost(k);
}
