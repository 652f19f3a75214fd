// Prints the nanoseconds that one call takes: the least of many batches.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT __attribute__((noipa))

static volatile int never;

// Short enough to be counted from the start.
KEPT long tiny(long x) {
    return x * 3 + (x >> 7);
}

// Its code does not show how short it is.
KEPT long small(long x) {
    if (never)
        abort();
    return x * 3 + (x >> 7);
}

KEPT long looping(long x) {
    for (long i = 0, n = never + 4; i < n; i++)
        __asm__ volatile("" : "+r"(x));
    return x;
}

KEPT long clocked(long x) {
    if (never)
        abort();
    __asm__ volatile("rdtsc; rdtsc" : : : "rax", "rdx");
    return x * 3 + (x >> 7);
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

enum { BATCHES = 200, BATCH_SIZE = 10000 };

#define MEASURE(function)                                                                                              \
    for (int batch = 0; batch < BATCHES && strcmp(name, #function) == 0; batch++) {                                    \
        double start = now_ns();                                                                                       \
        for (long i = 0; i < BATCH_SIZE; i++)                                                                          \
            function(i);                                                                                               \
        double each = (now_ns() - start) / BATCH_SIZE;                                                                 \
        least = each < least ? each : least;                                                                           \
    }

// It is not traced, so its calls go by way of the old entries, as most do.
KEPT double measure(const char *name) {
    double least = 1e9;
    MEASURE(tiny)
    MEASURE(small)
    MEASURE(looping)
    MEASURE(clocked)
    return least;
}

int main(int count, char **arguments) {
    printf("%.3f\n", measure(arguments[count - 1]));
}
