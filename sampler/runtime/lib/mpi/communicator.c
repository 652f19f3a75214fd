// Open MPI searches a group for each rank that it translates, so a whole communicator of 10,000 ranks
// would take 10^8 steps. Ranks are therefore translated one at a time, as they are first sent to.
#include "communicator.h"

#include <stdlib.h>
#include <string.h>

struct communicator *world;
static bool has_world_ended;

static word peer_group(enum handle_kind kind, word handle, bool is_inter) {
    word group = 0;
    (kind == WINDOW ? mpi.Win_get_group : is_inter ? mpi.Comm_remote_group : mpi.Comm_group)(handle, &group);
    return group;
}

static struct communicator *keep(struct communicator head) {
    struct communicator *comm = calloc(1, sizeof *comm + (size_t)head.peer_count * sizeof comm->world_ranks[0]);
    if (!comm)
        return NULL;
    *comm = head;
    return (struct communicator *)handles_add(&comm->entry);
}

static struct communicator *describe(enum handle_kind kind, word handle) {
    struct communicator head = {.entry = {.kind = kind, .handle = handle}};
    if (kind == WINDOW) {
        word group = peer_group(kind, handle, false);
        mpi.Group_size(group, &head.size);
        mpi.Group_rank(group, &head.rank);
        mpi.Group_free(&group);
    } else {
        int is_inter = 0;
        if (mpi.Comm_test_inter(handle, &is_inter) != 0)
            return NULL;
        head.is_inter = is_inter;
        mpi.Comm_rank(handle, &head.rank);
        mpi.Comm_size(handle, &head.size);
    }
    head.peer_count = head.size;
    if (head.is_inter)
        mpi.Comm_remote_size(handle, &head.peer_count);
    struct communicator *comm = keep(head);
    if (comm && kind == WINDOW && pat_log_is_asked) // the windows of one group count as one
        comm->identity = mix(WINDOW, communicator_digest(comm));
    return comm;
}

void communicator_start(void) {
    world = describe(COMMUNICATOR, mpi.abi.world);
}

void communicator_finish(void) {
    has_world_ended = true;
    handles_abandon_communicators();
}

struct communicator *communicator_of(const struct invocation *invocation) {
    const struct function *function = invocation->function;
    unsigned position = function->window ?: function->communicator;
    if (!position)
        return world;
    word handle = handle_of(argument(invocation, position));
    if (handle == mpi.abi.world)
        return world;
    if (handles_was_freed(handle, invocation->frees))
        return NULL;
    enum handle_kind kind = function->window ? WINDOW : COMMUNICATOR;
    return (struct communicator *)handles_find(kind, handle) ?: describe(kind, handle);
}

struct communicator *communicator_at(word handle) {
    return (struct communicator *)handles_find(COMMUNICATOR, handle) ?: describe(COMMUNICATOR, handle);
}

struct communicator *communicator_copy(const struct communicator *comm, word handle) {
    return keep((struct communicator){.entry = {.kind = COMMUNICATOR, .handle = handle},
                                      .rank = comm->rank,
                                      .size = comm->size,
                                      .peer_count = comm->peer_count,
                                      .is_inter = comm->is_inter});
}

bool communicator_has_world(void) {
    return world && !has_world_ended;
}

static __attribute__((noinline)) int translate(const struct communicator *comm, int peer) {
    if (has_world_ended)
        return NO_PEER;
    word group = peer_group(comm->entry.kind, comm->entry.handle, comm->is_inter);
    word everyone = peer_group(COMMUNICATOR, mpi.abi.world, false);
    int rank = peer;
    if (group != everyone)
        mpi.Group_translate_ranks(group, 1, &peer, everyone, &rank);
    mpi.Group_free(&group);
    mpi.Group_free(&everyone);
    return rank < 0 ? NO_PEER : rank;
}

int communicator_world_rank(struct communicator *comm, int peer) {
    if (!world || peer < 0 || peer >= comm->peer_count)
        return NO_PEER;
    if (comm == world)
        return peer;
    if (!comm->world_ranks[peer])
        comm->world_ranks[peer] = translate(comm, peer) + 2;
    return comm->world_ranks[peer] - 2;
}

// A few members are enough to tell apart the communicators that one call site uses.
uint64_t communicator_digest(struct communicator *comm) {
    if (!comm->digest) {
        const int members[] = {0, comm->size > 1, comm->size / 2, comm->size - 1};
        uint64_t digest = mix(0, (uint64_t)comm->size);
        for (size_t i = 0; i < COUNT_OF(members); i++)
            digest = mix(digest, (uint64_t)communicator_world_rank(comm, members[i]));
        comm->digest = digest << 32 | (uint32_t)comm->size;
    }
    return comm->digest;
}

bool communicator_is_within_world(struct communicator *comm) {
    if (comm->span == SPAN_UNKNOWN) {
        int peer = 0;
        while (peer < comm->peer_count && communicator_world_rank(comm, peer) != NO_PEER)
            peer++;
        comm->span = peer == comm->peer_count ? WITHIN_WORLD : BEYOND_WORLD;
    }
    return comm->span == WITHIN_WORLD;
}

// The destinations; the same again and then the sources, as world ranks; and room for their weights.
static int *make_room(int destinations, int sources) {
    return calloc(3 * (size_t)destinations + 2 * (size_t)sources + 1, sizeof(int));
}

const int *communicator_neighbors(struct communicator *comm) {
    if (comm->entry.annex)
        return comm->entry.annex;
    word communicator = comm->entry.handle;
    int topology = 0, count = 0, sources = 0, is_weighted = 0;
    mpi.Topo_test(communicator, &topology);
    bool is_directed = topology != mpi.abi.cartesian && topology != mpi.abi.graph;
    if (is_directed)
        mpi.Dist_graph_neighbors_count(communicator, &sources, &count, &is_weighted);
    else if (topology == mpi.abi.graph)
        mpi.Graph_neighbors_count(communicator, comm->rank, &count);
    else if (mpi.Cartdim_get(communicator, &count) == 0)
        count *= 2;
    sources = is_directed ? sources : count;
    int *neighbors = make_room(count, sources);
    if (!neighbors)
        return NULL;
    int *in_world = neighbors + count, *from = in_world + count, *weights = from + sources;
    if (is_directed)
        mpi.Dist_graph_neighbors(communicator, sources, from, weights, count, neighbors, weights + sources);
    else if (topology == mpi.abi.graph)
        mpi.Graph_neighbors(communicator, comm->rank, count, neighbors);
    for (int i = 0; topology == mpi.abi.cartesian && i < count; i += 2)
        mpi.Cart_shift(communicator, i / 2, 1, &neighbors[i], &neighbors[i + 1]);
    memcpy(in_world, neighbors, (size_t)count * sizeof *neighbors);
    if (!is_directed)
        memcpy(from, neighbors, (size_t)count * sizeof *neighbors);
    for (int i = 0; i < count + sources; i++)
        in_world[i] = communicator_world_rank(comm, in_world[i]);
    comm->neighbor_count = count;
    comm->source_count = sources;
    return comm->entry.annex = neighbors;
}
