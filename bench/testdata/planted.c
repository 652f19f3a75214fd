// Loops of each kind. A function's name starts with the limit that it must get, or with "fixed" and the one that it
// must lose. Those named "scalar" are kept so whatever the flags.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) void
#ifdef __clang__
#define SCALAR_KERNEL KERNEL
#define SCALAR _Pragma("clang loop vectorize(disable) interleave(disable)")
#else
#define SCALAR_KERNEL __attribute__((noinline, optimize("no-tree-vectorize"))) void
#define SCALAR
#endif

#ifndef SHRINK // by which a test divides the sides of the large arrays
#define SHRINK 1
#endif
enum { SMALL = 1024, MEDIUM = 1 << 17, SIDE = 3000 / SHRINK, BAND = 27, AREA = SHRINK * SHRINK };
enum { LARGE = (12 << 20) / AREA, NODES = (2 << 20) / AREA, ROWS = 400000 / AREA };

struct node {
    struct node *next;
    double value, rest[6];
};

double result;

KERNEL bandwidth_triad(long n, double *restrict a, const double *restrict b, const double *restrict c) {
    for (long i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}

KERNEL fixed_bandwidth_triad(long n, double *restrict a, const double *restrict b, const double *restrict c) {
    for (int pass = 0; pass < 1000; pass++) {
        for (long i = 0; i < n; i++)
            a[i] = b[i] + pass * c[i];
        __asm__ volatile("" ::: "memory");
    }
}

KERNEL bandwidth_stencil(long n, double *restrict a, const double *restrict b) {
    for (long j = 1; j < n - 1; j++)
        for (long i = 1; i < n - 1; i++)
            a[j * n + i] = b[j * n + i - 1] + b[j * n + i + 1] + b[(j - 1) * n + i] + b[(j + 1) * n + i];
}

KERNEL bandwidth_sparse(long rows, const int *start, const int *column, const double *value, const double *x,
                        double *y) {
    for (long row = 0; row < rows; row++) {
        double sum = 0;
        for (int k = start[row]; k < start[row + 1]; k++)
            sum += value[k] * x[column[k]];
        y[row] = sum;
    }
}

KERNEL latency_chase(const struct node *p, long n) {
    double sum = 0;
    for (long i = 0; i < n; i++, p = p->next)
        sum += p->value;
    result += sum;
}

KERNEL latency_list(const struct node *p, const struct node *end) {
    double sum = 0;
    for (; p != end; p = p->next)
        sum += p->value;
    result += sum;
}

KERNEL fixed_latency_chase(const double *values, long n) {
    double sum = 0;
    for (long i = 0; i < n; i++)
        sum += values[i];
    result += sum;
}

KERNEL latency_gather(long n, double *restrict a, const double *restrict b, const int *restrict index) {
    for (long i = 0; i < n; i++)
        a[i] = 2 * b[index[i]];
}

KERNEL stride_columns(long n, double *restrict a, const double *restrict b) {
    for (long i = 0; i < n; i++) {
        for (long j = 0; j < n; j++)
            a[j * n + i] += 2 * b[j * n + i];
        __asm__ volatile("" ::: "memory");
    }
}

KERNEL fixed_stride_columns(long n, double *restrict a, const double *restrict b) {
    for (long j = 0; j < n; j++)
        for (long i = 0; i < n; i++)
            a[j * n + i] += 2 * b[j * n + i];
}

KERNEL stride_transpose(long n, double *restrict a, const double *restrict b) {
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            a[i * n + j] = b[j * n + i];
}

KERNEL stride_product(long n, double *c, const double *a, const double *b) {
    for (long i = 0; i < 16; i++)
        for (long j = 0; j < n; j++) {
            double sum = 0;
            for (long k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

KERNEL stride_structures(long n, struct node *nodes) {
    for (long i = 0; i < n; i++)
        nodes[i].value *= 1.0000001;
}

SCALAR_KERNEL scalar_polynomial(long n, double *restrict a, const double *restrict b) {
    SCALAR for (long i = 0; i < n; i++) a[i] = ((b[i] * 0.3 + 0.2) * b[i] + 0.7) * b[i] + 0.1;
}

KERNEL fixed_scalar_polynomial(long n, double *restrict a, const double *restrict b) {
#pragma omp simd
    for (long i = 0; i < n; i++)
        a[i] = ((b[i] * 0.3 + 0.2) * b[i] + 0.7) * b[i] + 0.1;
}

SCALAR_KERNEL scalar_axpy(long n, float *restrict a, const float *restrict b) {
    SCALAR for (long i = 0; i < n; i++) a[i] += 0.5f * b[i];
}

KERNEL divide_scale(long n, double *restrict a, const double *restrict b, double by) {
    for (long i = 0; i < n; i++)
        a[i] = b[i] / by;
}

KERNEL fixed_divide_scale(long n, double *restrict a, const double *restrict b, double by) {
    double inverse = 1 / by;
    for (long i = 0; i < n; i++)
        a[i] = b[i] * inverse;
}

KERNEL divide_distance(long n, double *restrict a, const double *restrict b, const double *restrict c) {
    for (long i = 0; i < n; i++)
        a[i] = c[i] / sqrt(b[i] * b[i] + 1);
}

KERNEL divide_modulus(long n, int *restrict a, const int *restrict b, int by) {
    for (long i = 0; i < n; i++)
        a[i] = b[i] % by;
}

KERNEL dependency_recurrence(long n, double *a, const double *b) {
    for (long i = 1; i < n; i++)
        a[i] = a[i - 1] * 0.5 + b[i];
}

KERNEL dependency_dot(long n, const double *a, const double *b) {
    double sum = 0;
    for (long i = 0; i < n; i++)
        sum += a[i] * b[i];
    result += sum;
}

KERNEL fixed_dependency_dot(long n, const double *a, const double *b) {
    double sum[32] = {0};
    for (long i = 0; i < n; i += 32)
#pragma GCC unroll 32
        for (int lane = 0; lane < 32; lane++)
            sum[lane] += a[i + lane] * b[i + lane];
    for (int lane = 0; lane < 32; lane++)
        result += sum[lane];
}

KERNEL dependency_random(long n, unsigned long state) {
    for (long i = 0; i < n; i++)
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    result += state & 1;
}

#define SORTS(name)                                                                                                    \
    KERNEL name(long n, double *restrict a, const double *restrict b, double *restrict c) {                            \
        for (long i = 0; i < n; i++)                                                                                   \
            if (b[i] > 0.5) {                                                                                          \
                a[i] = b[i] * 2;                                                                                       \
                __asm__ volatile("# " #name);                                                                          \
            } else {                                                                                                   \
                c[i] += b[i];                                                                                          \
            }                                                                                                          \
    }
SORTS(branches_sorting)
SORTS(fixed_branches_sorting)

KERNEL branches_or_latency_search(long n, const double *sorted, long count, const double *keys) {
    long found = 0;
    for (long k = 0; k < count; k++) {
        long low = 0, high = n;
        while (low < high) {
            long middle = (low + high) / 2;
            if (sorted[middle] < keys[k])
                low = middle + 1;
            else
                high = middle;
        }
        found += low;
    }
    result += found;
}

KERNEL calls_exp(long n, double *a, const double *b) {
    for (long i = 0; i < n; i++)
        a[i] = exp(b[i]);
}

__attribute__((noinline, weak)) double tiny(double x) {
    return x * 0.5 + 1;
}

KERNEL calls_tiny(long n, double *a, const double *b) {
    for (long i = 0; i < n; i++)
        a[i] = tiny(b[i]);
}

KERNEL fixed_calls_tiny(long n, double *restrict a, const double *restrict b) {
    for (long i = 0; i < n; i++)
        a[i] = b[i] * 0.5 + 1;
}

static double seconds;

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

#define RUN(times, call)                                                                                               \
    for (double end = now() + seconds; now() < end;)                                                                   \
        for (int time = 0; time < times; time++) {                                                                     \
            call;                                                                                                      \
            __asm__ volatile("" ::: "memory");                                                                         \
        }

static unsigned long draw(void) {
    static unsigned long state = 1;
    return (state = state * 6364136223846793005 + 1442695040888963407) >> 33;
}

static double *drawn(long n) {
    double *values = aligned_alloc(64, n * sizeof *values);
    for (long i = 0; i < n; i++)
        values[i] = draw() / 2147483648.;
    return values;
}

int main(int count, char **arguments) {
    seconds = count > 1 ? atof(arguments[1]) : 0.3;
    volatile long small = SMALL, medium = MEDIUM, large = LARGE, side = SIDE; // so that no kernel is made for one size
    double *a = drawn(LARGE), *b = drawn(LARGE), *c = drawn(LARGE), *x = drawn(SMALL), *y = drawn(SMALL),
           *z = drawn(SMALL);
    double *sorted = drawn(MEDIUM);
    int *index = malloc(LARGE * sizeof *index), *start = malloc((ROWS + 1) * sizeof *start);
    struct node *nodes = aligned_alloc(64, NODES * sizeof *nodes);
    for (long i = 0; i < NODES; i++)
        nodes[i] = (struct node){&nodes[(i * 1664525 + 1013904223) % NODES], 1, {0}};
    for (long i = 0; i < MEDIUM; i++)
        sorted[i] = (double)i / MEDIUM;
    for (long row = 0; row <= ROWS; row++) {
        start[row] = row * BAND;
        for (int k = 0; k < BAND; k++)
            index[row * BAND + k] = row + k % 3 + k / 3 % 3 * 70 + k / 9 * 4900;
    }
    RUN(1, bandwidth_triad(large, a, b, c));
    RUN(1, fixed_bandwidth_triad(small, x, y, z));
    RUN(1, bandwidth_stencil(side, a, b));
    RUN(1, bandwidth_sparse(ROWS, start, index, b, c, a));
    RUN(1, latency_chase(&nodes[draw() % NODES], medium));
    RUN(1, latency_list(nodes[0].next, nodes));
    RUN(1, fixed_latency_chase(b, large));
    for (long i = 0; i < LARGE; i++)
        index[i] = draw() % LARGE;
    RUN(1, latency_gather(large / 4, a, b, index));
    RUN(1, stride_columns(side, a, b));
    RUN(1, fixed_stride_columns(side, a, b));
    RUN(1, stride_transpose(side, a, b));
    RUN(1, stride_product(side / 3, a, b, c));
    RUN(1, stride_structures(large / 6, nodes));
    RUN(1000, scalar_polynomial(small, x, y));
    RUN(1000, fixed_scalar_polynomial(small, x, y));
    float *singles = calloc(2 * SMALL, sizeof *singles);
    RUN(1000, scalar_axpy(small, singles, singles + SMALL));
    RUN(1000, divide_scale(small, x, y, seconds));
    RUN(1000, fixed_divide_scale(small, x, y, seconds));
    RUN(1000, divide_distance(small, x, y, z));
    RUN(1000, divide_modulus(small, start, index, small - 3));
    RUN(1000, dependency_recurrence(small, x, y));
    RUN(1000, dependency_dot(small, x, y));
    RUN(1000, fixed_dependency_dot(small, x, y));
    RUN(1000, dependency_random(small, draw()));
    RUN(10, branches_sorting(medium, a, b, c));
    RUN(10, fixed_branches_sorting(medium, a, sorted, c));
    RUN(1, branches_or_latency_search(medium, sorted, medium, b));
    RUN(1000, calls_exp(small, x, y));
    RUN(1000, calls_tiny(small, x, y));
    RUN(1000, fixed_calls_tiny(small, x, y));
    return result == 0.5;
}
