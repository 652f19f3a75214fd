// Plants a known amount of CPU time in the calling function, however busy the machine is.
//
// The kernel fires CPU timers only at its tick, and reading a CPU clock lets it switch threads between ticks. On a
// busy core, a thread that reads one often can miss every tick for 60 ms, and its samples then land in whatever it does
// next. So this counts its own time on the time-stamp counter, leaving out long gaps, and reads the clock a few times.
// Even so, on a very busy machine the last 12 ms of a spin may go unsampled: allow 20 in a check.
#include <time.h>

// At 2 to 4 GHz. A function would show in the stacks.
#ifdef __aarch64__
#define SPIN_TICKS()                                                                                                   \
    ({                                                                                                                 \
        unsigned long long count, rate;                                                                                \
        __asm__ volatile("mrs %0, cntvct_el0; mrs %1, cntfrq_el0" : "=r"(count), "=r"(rate));                          \
        count << __builtin_clz(rate);                                                                                  \
    })
#else
#define SPIN_TICKS() __builtin_ia32_rdtsc()
#endif

// SPIN_ON(SECONDS, STATEMENT) spends the time on a statement, which must take well under 0.1 ms. Each round aims short,
// since the rate is a guess and a long gap may be the thread's own after all.
#define SPIN_ON(seconds, ...)                                                                                          \
    do {                                                                                                               \
        const unsigned long long longest_own_gap = 500000;                                                             \
        struct timespec start, now;                                                                                    \
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);                                                                \
        for (double spent = 0, own = 0, rate = 1e9; spent < (seconds); rate = own / (spent + 1e-9)) {                  \
            double goal = own + (0.8 * ((seconds)-spent) + 1e-4) * rate;                                               \
            for (unsigned long long before = SPIN_TICKS(), after; own < goal; before = after) {                        \
                __VA_ARGS__;                                                                                           \
                after = SPIN_TICKS();                                                                                  \
                own += after - before < longest_own_gap ? after - before : 1000;                                       \
            }                                                                                                          \
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);                                                              \
            spent = now.tv_sec - start.tv_sec + (now.tv_nsec - start.tv_nsec) * 1e-9;                                  \
        }                                                                                                              \
    } while (0)

static inline __attribute__((always_inline)) void spin(double seconds) {
    SPIN_ON(seconds, for (volatile long i = 0; i < 2000; i = i + 1){});
}
