// Plants a known amount of CPU time in the calling function, however busy the machine is.
#include <time.h>

// It seldom reads the clock: each reading lets a busy kernel switch threads between its ticks, which delays samples.
static inline __attribute__((always_inline)) void spin(double seconds) {
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (long steps = 0, done = 0;;) {
        steps += 200000;
        for (volatile long i = 0; i < steps; i = i + 1) {
        }
        done += steps;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        double spent = now.tv_sec - start.tv_sec + (now.tv_nsec - start.tv_nsec) * 1e-9;
        if (spent >= seconds)
            break;
        // The speed of such a loop can change tenfold, so aim at a small part of what is left.
        steps = (long)(done / (spent + 1e-4) * (seconds - spent) / 16);
    }
}
