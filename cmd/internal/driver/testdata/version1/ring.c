// The program that the files in this folder measured, on two ranks.
#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

enum { CELLS = 400000, STEPS = 200 };
static double grid[CELLS];

__attribute__((noinline)) double relax(int cells) {
    double sum = 0;
    for (int i = 1; i < cells; i++)
        sum += grid[i] = (grid[i - 1] + i) / 3;
    return sum;
}

__attribute__((noinline)) void exchange(int rank) {
    MPI_Sendrecv(grid, 128, MPI_DOUBLE, 1 - rank, 0, grid + 128, 128, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

__attribute__((noinline)) int save(int rank) {
    int file = open(rank ? "1.dat" : "0.dat", O_WRONLY | O_CREAT | O_TRUNC, 0666), failures = 0;
    for (int i = 0; i < 8; i++)
        failures += write(file, grid, 4096) != 4096;
    return close(file) || failures;
}

int main(int count, char **arguments) {
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < STEPS; step++) {
        double own = relax(CELLS >> rank), all;
        exchange(rank);
        MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    int status = save(rank);
    MPI_Finalize();
    return status;
}
