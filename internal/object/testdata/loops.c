#include <stdlib.h>

static inline double row_sum(const double *row, int n) {
    double sum = 0;
    for (int j = 0; j < n; j++)
        sum += row[j];
    return sum;
}

void relax(double *a, double *b, int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        for (int j = 1; j < n; j++)
            a[i * n + j] += a[i * n + j - 1];
        b[i] = row_sum(a + i * n, n);
    }
    while (rand() % 9) {
        if (rand() == 7)
            break;
    }
}

int main(void) {
    return 0;
}
