// Heat spreads through a square plate from its hot edge. A small program to try Pat on:
//
//     gcc -O2 -g heat.c -o heat -lm
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 1024, STEPS = 1000, STEPS_BETWEEN_CHECKS = 10 };

typedef double plate[SIDE][SIDE];

// These would be inlined into main. In a real code they would lie in files of their own.
#define KERNEL static __attribute__((noinline))

KERNEL void relax(plate from, plate to) {
    for (int row = 1; row < SIDE - 1; row++)
        for (int column = 1; column < SIDE - 1; column++)
            to[row][column] =
                (from[row - 1][column] + from[row + 1][column] + from[row][column - 1] + from[row][column + 1]) / 4;
}

KERNEL double change(plate before, plate after) {
    double sum = 0;
    for (int column = 0; column < SIDE; column++)
        for (int row = 0; row < SIDE; row++)
            sum += (after[row][column] - before[row][column]) * (after[row][column] - before[row][column]);
    return sqrt(sum);
}

KERNEL void warm(plate cells) {
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            cells[row][column] = row == 0 ? 100 : 20;
}

int main(void) {
    static plate plates[2];
    warm(plates[0]);
    warm(plates[1]);
    double last_change = 0;
    for (int step = 0; step < STEPS; step++) {
        relax(plates[step % 2], plates[1 - step % 2]);
        if (step % STEPS_BETWEEN_CHECKS == 0)
            last_change = change(plates[0], plates[1]);
    }
    printf("After %d steps the plate changes by %.6f a step\n", STEPS, last_change);
    return EXIT_SUCCESS;
}
