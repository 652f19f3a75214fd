// MPI_Pcontrol's levels, as the standard suggests them. Other tools give other levels a meaning, and further arguments.
#include "library.h"
#include "process/rank.h"

typedef int pcontrol(int level, ...);

// Fortran's bindings come here by either name.
#define PCONTROL(symbol)                                                                                               \
    EXPORT int symbol(int level, word a, word b, word c, word d, word e) {                                             \
        static void *next;                                                                                             \
        pat_rank_control(level);                                                                                       \
        next = next ?: library_find(#symbol);                                                                          \
        return next ? ((pcontrol *)next)(level, a, b, c, d, e) : 0;                                                    \
    }

PCONTROL(MPI_Pcontrol)
PCONTROL(PMPI_Pcontrol)
