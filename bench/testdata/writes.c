// Prints the nanoseconds that appending 8 bytes to a file takes, in the best of many batches.
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { BATCHES = 300, WRITES = 1000 };

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

int main(void) {
    int file = open("written", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    double best = 1e18;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();
        for (int i = 0; i < WRITES; i++)
            if (write(file, "8 bytes\n", 8) != 8)
                return 1;
        double took = now_ns() - start;
        best = took < best ? took : best;
    }
    printf("%.1f\n", best / WRITES);
    return 0;
}
