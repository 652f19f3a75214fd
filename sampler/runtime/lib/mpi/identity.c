// A trace must know a communicator in all its ranks, and from a duplicate, though they exchange no word about it. They
// do make it in the same call. So it is named after that: the Nth on its parent or, where only its own members call,
// the Nth among those.
#include <errno.h>
#include <stdlib.h>

#include "envelope.h"

struct lineage {
    struct entry entry; // its handle is a hash of the members
    uint64_t count;
};

static uint64_t hash_members(word group) {
    word everyone = 0;
    int size = 0;
    mpi.Comm_group(mpi.abi.world, &everyone);
    mpi.Group_size(group, &size);
    uint64_t hash = mix(0, (uint64_t)size);
    for (int rank = 0, translated = 0; rank < size; rank++) {
        mpi.Group_translate_ranks(group, 1, &rank, everyone, &translated);
        hash = mix(hash, (uint64_t)translated);
    }
    mpi.Group_free(&everyone);
    mpi.Group_free(&group);
    return hash;
}

static uint64_t name_after_members(const struct communicator *comm) {
    word local = 0, remote = 0;
    mpi.Comm_group(comm->entry.handle, &local);
    if (comm->is_inter)
        mpi.Comm_remote_group(comm->entry.handle, &remote);
    uint64_t hash = hash_members(local) + (comm->is_inter ? hash_members(remote) : 0);
    struct lineage *lineage = malloc(sizeof *lineage);
    if (!lineage)
        return hash;
    *lineage = (struct lineage){.entry = {.kind = LINEAGE, .handle = hash}};
    lineage = (struct lineage *)handles_add(&lineage->entry);
    return mix(hash, __atomic_add_fetch(&lineage->count, 1, __ATOMIC_RELAXED));
}

static void name(const struct invocation *invocation, struct call call) {
    const struct function *function = invocation->function;
    struct communicator *parent = function->communicator ? communicator_of(invocation) : NULL;
    word handle = handle_at((const void *)argument(invocation, function->makes), 0);
    uint64_t lineage = parent ? mix(communicator_identity(parent), ++parent->children) : 0;
    struct communicator *comm = NULL;
    if (function->request) { // it cannot be asked anything yet
        comm = parent ? communicator_copy(parent, handle) : NULL;
    } else {
        struct envelope envelope = collective_of(parent, XF_Create);
        log_collective(call, &envelope);
        comm = handle != mpi.abi.comm_null ? communicator_at(handle) : NULL;
    }
    if (comm && !parent)
        comm->identity = name_after_members(comm);
    else if (comm) // the parts of a split differ in their members
        comm->identity =
            comm->is_inter ? lineage : mix(lineage, communicator_digest(function->request ? parent : comm));
}

int run_create(struct invocation *invocation) {
    struct call call = begin(invocation);
    int error = proceed(invocation);
    call_stop_clock(call);
    int saved_errno = errno;
    // Whether it is recorded or not, since all ranks must count alike.
    if (pat_log_is_asked && !error && mpi.is_understood && communicator_has_world() && !is_hidden(call))
        name(invocation, call);
    errno = saved_errno;
    call_leave(call);
    return error;
}
