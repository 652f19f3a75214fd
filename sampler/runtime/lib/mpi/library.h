// The MPI library that the program uses: its constants, and the functions that the wrappers ask things of.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An argument. The upper half of one that is an int may hold anything.
typedef uintptr_t word;

enum { SOME_ERROR = 16 };

// clang-format off
#define QUERIES(each)                                                                                                  \
    each(Type_size_x, word type, int64_t *size)                                                                        \
    each(Type_get_extent_x, word type, int64_t *start, int64_t *extent)                                                \
    each(Type_get_true_extent_x, word type, int64_t *start, int64_t *extent)                                           \
    each(Get_elements_x, word status, word type, int64_t *count)                                                       \
    each(Test_cancelled, word status, int *is_cancelled)                                                               \
    each(Query_thread, int *level)                                                                                     \
    each(Get_count, word status, word type, int *count)                                                                \
    each(Comm_rank, word communicator, int *rank)                                                                      \
    each(Comm_size, word communicator, int *size)                                                                      \
    each(Comm_test_inter, word communicator, int *is_inter)                                                            \
    each(Comm_remote_size, word communicator, int *size)                                                               \
    each(Comm_group, word communicator, word *group)                                                                   \
    each(Comm_remote_group, word communicator, word *group)                                                            \
    each(Win_get_group, word window, word *group)                                                                      \
    each(Group_size, word group, int *size)                                                                            \
    each(Group_translate_ranks, word from, int count, const int *ranks, word to, int *translated)                      \
    each(Group_free, word *group)                                                                                      \
    each(Topo_test, word communicator, int *topology)                                                                  \
    each(Cartdim_get, word communicator, int *dimensions)                                                              \
    each(Cart_shift, word communicator, int dimension, int step, int *source, int *destination)                        \
    each(Graph_neighbors_count, word communicator, int rank, int *count)                                               \
    each(Graph_neighbors, word communicator, int rank, int count, int *neighbors)                                      \
    each(Dist_graph_neighbors_count, word communicator, int *sources, int *destinations, int *is_weighted)             \
    each(Dist_graph_neighbors, word communicator, int, int *sources, int *weights, int, int *destinations, int *)      \
    each(Group_rank, word group, int *rank)                                                                            \
    each(Request_get_status, word request, int *is_complete, word status)                                              \
    each(Comm_get_errhandler, word communicator, word *handler)                                                        \
    each(Errhandler_free, word *handler)                                                                               \
    each(Barrier, word communicator)
// clang-format on

struct abi {
    size_t handle_size; // a file's is always a pointer
    word world;
    word byte;
    word request_null;
    word comm_null;
    word self, errors_are_fatal; // only for IN_PARTS
    word in_place;
    word status_ignore; // for an array too
    size_t status_size;
    unsigned source_index; // among the ints of a status; the tag follows
    int thread_multiple;
    int proc_null;
    int root;
    int cartesian;
    int graph;
};

// How arrivals.c may find what kept an MPI_Waitall.
enum waitall { AS_GIVEN, AFTER_LOOKS, IN_PARTS };

extern struct mpi {
    bool is_understood; // else no argument is looked at, and nothing below is set
    struct abi abi;
    enum waitall waitall;
    bool is_serial; // one thread calls at a time
    bool has_sessions;
#define MEMBER(name, ...) int (*name)(__VA_ARGS__);
    QUERIES(MEMBER)
#undef MEMBER
} mpi;

// The definition that the program would have reached without Pat, or NULL.
void *library_find(const char *name);

// Fills in mpi, the first time that it is called.
void library_identify(void);

static inline word handle_of(word argument) {
    return mpi.abi.handle_size == sizeof(word) ? argument : (uint32_t)argument;
}

static inline word handle_at(const void *handles, int index) {
    return mpi.abi.handle_size == sizeof(word) ? ((const word *)handles)[index] : ((const uint32_t *)handles)[index];
}
