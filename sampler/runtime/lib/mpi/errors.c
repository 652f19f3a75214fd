// Whether the program may outlive an error of MPI's. These calls are local, and so are not counted.
#include "base/interpose.h"
#include "library.h"

#define SET_HANDLER(symbol)                                                                                            \
    EXPORT int symbol(word communicator, word handler) {                                                               \
        static void *next;                                                                                             \
        mpi.handles_errors = true;                                                                                     \
        next = next ?: library_find(#symbol);                                                                          \
        return next ? ((int (*)(word, word))next)(communicator, handler) : SOME_ERROR;                                 \
    }

SET_HANDLER(MPI_Comm_set_errhandler)
SET_HANDLER(PMPI_Comm_set_errhandler)
SET_HANDLER(MPI_Errhandler_set)
SET_HANDLER(PMPI_Errhandler_set)
