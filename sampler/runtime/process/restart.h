// Getting the MPI wrappers into the processes that use MPI, and into no other.
#pragma once

// Does not return if the program needs the wrappers and lacks them. To be called before it has done anything.
void restart_if_mpi_is_unwrapped(void);

// Takes the wrappers out of LD_PRELOAD.
void keep_mpi_wrappers_from_children(void);
