// The Nth send to a rank with some tag belongs to the Nth receive there, and that is all that ties them together. But
// ranks pause and resume at different moments. So what passes in a pause is counted, and the log is told afterwards.
#include <stdlib.h>
#include <string.h>

#include "transfers.h"

enum { FIRST_SLOTS = 64, MOST_SLOTS = 1 << 19 };

struct missed {
    uint64_t communicator;
    uint64_t count; // 0 in a free slot
    enum xf_entry kind;
    int peer;
    int tag;
};

static bool is_locked;
static struct missed *slots;
static size_t slot_count;
static size_t used_count;

static struct missed *slot_of(const struct missed *key) {
    size_t at = mix(mix(key->communicator, key->kind), (uint64_t)key->peer << 32 | (uint32_t)key->tag);
    for (;; at++) {
        struct missed *slot = &slots[at & (slot_count - 1)];
        if (!slot->count || (slot->communicator == key->communicator && slot->kind == key->kind &&
                             slot->peer == key->peer && slot->tag == key->tag))
            return slot;
    }
}

static bool grow(void) {
    struct missed *old = slots;
    size_t old_count = slot_count, count = 2 * slot_count ?: FIRST_SLOTS;
    struct missed *larger = count <= MOST_SLOTS ? calloc(count, sizeof *larger) : NULL;
    if (!larger)
        return false;
    slots = larger;
    slot_count = count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].count)
            *slot_of(&old[i]) = old[i];
    free(old);
    return true;
}

static void miss(struct missed missed) {
    spin_lock(&is_locked);
    bool has_room = 2 * used_count < slot_count || grow();
    struct missed *slot = slots ? slot_of(&missed) : NULL;
    if (slot && slot->count) {
        slot->count++;
    } else if (has_room) {
        *slot = missed;
        __atomic_store_n(&used_count, used_count + 1, __ATOMIC_RELAXED);
    }
    spin_unlock(&is_locked);
}

static __attribute__((noinline)) void tell_of_missed(void) {
    spin_lock(&is_locked);
    for (const struct missed *slot = slots; slot < slots + slot_count; slot++)
        if (slot->count)
            pat_log_detail(slot->kind, (uint32_t)(slot->peer + 1), (uint32_t)slot->tag,
                           (uint64_t[XF_MOST_OPERANDS]){slot->count, slot->communicator});
    free(slots);
    slots = NULL;
    slot_count = 0;
    __atomic_store_n(&used_count, 0, __ATOMIC_RELAXED);
    spin_unlock(&is_locked);
}

static inline void put(enum xf_entry kind, const struct envelope *envelope, unsigned operation, int rank) {
    if (__builtin_expect(__atomic_load_n(&used_count, __ATOMIC_RELAXED), 0))
        tell_of_missed();
    uint64_t operands[] = {kind == XF_LOG_POST ? 0 : (uint64_t)envelope->bytes, envelope->communicator,
                           envelope->request, operation, (uint64_t)rank};
    pat_log_detail(kind, (uint32_t)(envelope->peer + 1), (uint32_t)envelope->tag, operands);
}

void log_message(struct call call, enum passage passage, const struct envelope *envelope) {
    if (call.node)
        put((enum xf_entry)passage, envelope, 0, 0);
    else if (passage == SENT || passage == RECEIVED)
        miss((struct missed){envelope->communicator, 1, passage == SENT ? XF_LOG_MISSED_SENDS : XF_LOG_MISSED_RECEIVES,
                             envelope->peer, envelope->tag});
}

// All that is done after a receive delays the answer to it. So a message like the last is not looked into again.
enum { COUNT_AT = 2, COMMUNICATOR_AT = 6 };
static THREAD_LOCAL struct last {
    word arguments[COMMUNICATOR_AT + 1];
    struct status status;
    const struct function *function;
    unsigned frees;
    struct transfer transfer;
} lasts[2];

static bool has_same_arguments(const struct last *last, const struct invocation *invocation) {
    bool is_same = invocation->function == last->function && invocation->frees == last->frees;
    for (unsigned i = COUNT_AT; i <= COMMUNICATOR_AT; i++)
        is_same &= argument(invocation, i) == last->arguments[i];
    return is_same;
}

void log_blocking(const struct invocation *invocation, struct call call) {
    const struct function *function = invocation->function;
    struct last *last = &lasts[function->peer != 0];
    const void *status = function->peer ? NULL : (const void *)argument(invocation, function->status);
    if (!has_same_arguments(last, invocation) || (status && !is_same_status(&last->status, status))) {
        memcpy(&last->arguments[1], invocation->arguments, COMMUNICATOR_AT * sizeof(word));
        if (status)
            memcpy(&last->status, status, mpi.abi.status_size);
        last->function = function;
        last->frees = invocation->frees;
        last->transfer = transfer_of(invocation, function->peer ? SENDS : RECEIVES);
        transfer_resolve(&last->transfer, status);
    }
    if (transfer_has_partner(&last->transfer))
        log_message(call, function->peer ? SENT : RECEIVED, &last->transfer.envelope);
}

const struct status *log_expect_receive(const struct invocation *invocation) {
    const struct last *last = &lasts[0];
    const struct envelope *envelope = &last->transfer.envelope;
    bool is_expected = has_same_arguments(last, invocation) && transfer_has_partner(&last->transfer) &&
                       !vague_polls.call && !__atomic_load_n(&used_count, __ATOMIC_RELAXED) &&
                       pat_log_expect(XF_LOG_RECEIVE, (uint32_t)(envelope->peer + 1), (uint32_t)envelope->tag,
                                      (uint64_t[XF_MOST_OPERANDS]){(uint64_t)envelope->bytes, envelope->communicator});
    return is_expected ? &last->status : NULL;
}

void log_collective(struct call call, const struct envelope *envelope) {
    if (!envelope->operation || !is_traced(call))
        return;
    if (call.node)
        put(XF_LOG_COLLECTIVE, envelope, envelope->operation - 1u, envelope->rank);
    else
        miss((struct missed){envelope->communicator, 1, XF_LOG_MISSED_COLLECTIVES, NO_PEER, 0});
}

struct envelope collective_of(struct communicator *comm, enum xf_operation operation) {
    if (!comm || comm->is_inter || !world)
        return (struct envelope){0};
    return (struct envelope){.communicator = communicator_identity(comm),
                             .peer = NO_PEER,
                             .rank = comm->rank,
                             .tag = comm->size,
                             .operation = (uint8_t)(operation + 1)};
}

struct envelope collective_of_call(const struct invocation *invocation, int64_t bytes) {
    const struct function *function = invocation->function;
    if (!pat_log_is_asked || !function->operation || !mpi.is_understood)
        return (struct envelope){0};
    struct communicator *comm = communicator_of(invocation);
    struct envelope envelope = collective_of(comm, function->operation - 1);
    envelope.bytes = bytes;
    if (envelope.operation && function->root)
        envelope.peer = communicator_world_rank(comm, (int)argument(invocation, function->root));
    return envelope;
}
