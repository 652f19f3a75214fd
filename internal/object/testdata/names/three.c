extern volatile long sink;

// GCC keeps only a clone of this, which is not the shared_name of one.c.
static __attribute__((noinline)) long shared_name(long n, long factor) {
    return sink * factor + n;
}

long three(long n) {
    return shared_name(n, 9) + shared_name(n + 1, 9);
}
