// Items pass down a row of ranks. One function on rank 1 is slow, and the ranks after it time their own waits.
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"
#include "stopwatch.h"

#define KEPT __attribute__((noipa))

enum { ITEMS = 10 };

KEPT void prepare(void) {
    spin(0.001);
}

KEPT void refine(int sleeps) {
    if (sleeps)
        usleep(100000);
    else
        spin(0.04);
    __asm__ volatile("");
}

int main(int argc, char **argv) {
    int rank, size;
    double item[2] = {0}, waited = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < ITEMS; i++) {
        double asked = stopwatch();
        if (rank > 0)
            MPI_Recv(item, 2, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        waited += item[0] > asked ? item[0] - asked : 0;
        prepare();
        if (rank == 1)
            refine(argc > 1);
        item[0] = stopwatch();
        if (rank < size - 1)
            MPI_Send(item, 2, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD);
    }
    FILE *laps = fopen("waited.secs", "a");
    fprintf(laps, "%f\n", waited);
    fclose(laps);
    return MPI_Finalize();
}
