// A busy machine stretches any wall time, so the program takes its own: TIMED(NAME, STATEMENTS) adds a line to
// NAME.secs, whose sum `between` takes as a bound. What Pat reports for a call lies between the time taken inside that
// call and the time taken around it.
#include <stdio.h>
#include <time.h>

static inline __attribute__((always_inline)) double stopwatch(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

#define TIMED(name, ...)                                                                                               \
    do {                                                                                                               \
        double lap = -stopwatch();                                                                                     \
        __VA_ARGS__;                                                                                                   \
        lap += stopwatch();                                                                                            \
        FILE *laps = fopen(#name ".secs", "a");                                                                        \
        fprintf(laps, "%f\n", lap);                                                                                    \
        fclose(laps);                                                                                                  \
    } while (0)
