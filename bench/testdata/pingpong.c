// Prints the median nanoseconds of an 8-byte message one way, or with a second argument those of one
// MPI_Iprobe: first plain, then wrapped. Latency differs from run to run by more than the wrappers
// cost, so batches take turns in one run; the plain ones call the library that the first argument names.
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef BATCHES
enum { BATCHES = 2001, CALLS = 500 };
#endif

struct way {
    __typeof__(MPI_Send) *send;
    __typeof__(MPI_Recv) *receive;
    __typeof__(MPI_Iprobe) *probe;
    double ns[BATCHES];
};

static double batch(const struct way *way, int rank, int polls) {
    double message = 0;
    int flag;
    double start = MPI_Wtime();
    for (int i = 0; i < CALLS; i++) {
        if (polls) {
            way->probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
        } else if (rank == 0) {
            way->send(&message, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
            way->receive(&message, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            way->receive(&message, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            way->send(&message, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        }
    }
    return (MPI_Wtime() - start) * 1e9 / CALLS / (polls ? 1 : 2);
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **arguments) {
    void *library = dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD);
    if (!library)
        return 1;
    struct way ways[] = {{dlsym(library, "MPI_Send"), dlsym(library, "MPI_Recv"), dlsym(library, "MPI_Iprobe")},
                         {MPI_Send, MPI_Recv, MPI_Iprobe}};
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 2 * BATCHES; i++)
        ways[i % 2].ns[i / 2] = batch(&ways[i % 2], rank, count > 2);
    for (int i = 0; rank == 0 && i < 2; i++) {
        qsort(ways[i].ns, BATCHES, sizeof(double), compare);
        printf("%f ", ways[i].ns[BATCHES / 2]);
    }
    return MPI_Finalize();
}
