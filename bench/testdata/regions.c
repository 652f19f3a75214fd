// Prints the least time, in nanoseconds, that an empty parallel region takes.
#include <omp.h>
#include <stdio.h>

enum { BATCHES = 200, REGIONS = 500 };

int main(void) {
    double least = 1;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = omp_get_wtime();
        for (int i = 0; i < REGIONS; i++) {
#pragma omp parallel
            __asm__ volatile("");
        }
        double each = (omp_get_wtime() - start) / REGIONS;
        least = each < least ? each : least;
    }
    printf("%f\n", least * 1e9);
}
