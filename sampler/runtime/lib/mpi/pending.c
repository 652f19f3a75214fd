// MPI gives the same few handles out again and again, so entries are overwritten and never removed. That also makes up
// for the completions that are not seen, in repeated polls.
#include "pending.h"

#include <stdlib.h>

enum { FIRST_SLOTS = 64 };

struct slot {
    word handle; // 0 while it is free
    struct transfer transfer;
};

static bool is_locked;
static struct slot first_slots[FIRST_SLOTS];
static struct slot *slots = first_slots;
static size_t slot_count = FIRST_SLOTS;
static size_t used_count;
static uint64_t posted_count;

static void lock(void) {
    if (!mpi.is_serial)
        spin_lock(&is_locked);
}

static struct slot *slot_of(word handle) {
    size_t at = mix(0, handle);
    while (slots[at &= slot_count - 1].handle && slots[at].handle != handle)
        at++;
    return &slots[at];
}

static bool is_live(const struct transfer *transfer) {
    return transfer->is_active || transfer->is_persistent;
}

// Leaves out the entries that have ended.
static bool make_room(void) {
    struct slot *old = slots;
    size_t old_count = slot_count;
    size_t live = 0;
    for (size_t i = 0; i < old_count; i++)
        live += is_live(&old[i].transfer);
    size_t count = 4 * live > old_count ? 2 * old_count : old_count;
    struct slot *fresh = calloc(count, sizeof *fresh);
    if (!fresh)
        return false;
    slots = fresh;
    slot_count = count;
    used_count = live;
    for (size_t i = 0; i < old_count; i++)
        if (is_live(&old[i].transfer))
            *slot_of(old[i].handle) = old[i];
    if (old != first_slots)
        free(old);
    return true;
}

void pending_put(struct call call, word handle, struct transfer *transfer) {
    struct envelope displaced = {0};
    lock();
    if (transfer->is_active && !transfer->envelope.request)
        transfer->envelope.request = ++posted_count;
    struct slot *slot = slot_of(handle);
    if (!slot->handle) {
        slot = 2 * used_count < slot_count || make_room() ? slot_of(handle) : NULL;
        used_count += slot != NULL;
    }
    if (slot) {
        if (slot->transfer.is_active && (slot->transfer.direction == SENDS || slot->transfer.envelope.operation))
            displaced = slot->transfer.envelope;
        slot->handle = handle;
        slot->transfer = *transfer;
    }
    spin_unlock(&is_locked);
    // All the sends that end at once have one handle.
    if (displaced.request)
        message_passes(call, SEND_COMPLETED, &displaced);
}

void pending_get(const void *handles, int count, struct transfer *transfers) {
    lock();
    for (int i = 0; i < count; i++) {
        word handle = handle_at(handles, i);
        const struct transfer *found = &slot_of(handle)->transfer;
        if (is_live(found))
            transfers[i] = *found;
        else
            transfers[i] = (struct transfer){.direction = handle == mpi.abi.request_null ? NOWHERE : NOT_A_MESSAGE};
    }
    spin_unlock(&is_locked);
}

bool pending_end(word handle, uint64_t request) {
    lock();
    struct transfer *transfer = &slot_of(handle)->transfer;
    bool ends = transfer->is_active && (!request || transfer->envelope.request == request);
    transfer->is_active &= !ends;
    transfer->is_persistent &= request != 0;
    spin_unlock(&is_locked);
    return ends;
}
