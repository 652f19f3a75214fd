// Rank r works for 0.1 * (r + 1) seconds.
#include <mpi.h>
#include <spin.h>
#include <stdio.h>

__attribute__((noinline)) void work(int rank) {
    spin(0.1 * (rank + 1));
}

int main(int count, char **words) {
    int rank, size;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    work(rank);
    printf("rank %d of %d\n", rank, size);
    return MPI_Finalize();
}
