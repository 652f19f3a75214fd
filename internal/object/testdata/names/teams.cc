volatile long sink;

namespace grid {
template <class T> __attribute__((noinline)) void relax(T n) {
#pragma omp parallel for
  for (long k = 0; k < long(n); k++)
    sink = sink + k;
#pragma omp parallel
  sink = sink * 7;
}

__attribute__((noinline)) void step(int n) { sink = n; }
__attribute__((noinline)) void step(double n) { sink = n * 2; }

static inline __attribute__((always_inline)) void vanished(long n) {
#pragma omp parallel
  sink = sink - n;
}
} // namespace grid

__attribute__((noinline)) void step(long n) { sink = n * 3; }

int main(int count, char **) {
  grid::relax(count);
  grid::relax(2.0 * count);
  grid::step(count), grid::step(1.5 * count), step(3L * count);
  grid::vanished(count);
}
