// Prints the GB/s of a triad, counted as STREAM counts.
#include <stdio.h>
#include <time.h>

enum { LENGTH = 20 << 20, PASSES = 100 };
double a[LENGTH], b[LENGTH], c[LENGTH];

int main(void) {
    for (long i = 0; i < LENGTH; i++)
        a[i] = b[i] = c[i] = i;
    clock_t start = clock();
    for (int pass = 0; pass < PASSES; pass++) {
        for (long i = 0; i < LENGTH; i++)
            a[i] = b[i] + 3 * c[i];
        __asm__ volatile("" ::: "memory");
    }
    printf("%.2f\n", 24e-9 * LENGTH * PASSES * CLOCKS_PER_SEC / (clock() - start));
}
