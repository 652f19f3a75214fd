// A lock does not say where it was taken, and noting that at each acquisition would slow the locks that are free. So
// the thread that releases a lock looks whether others wait, which is one load, and if so takes the blame with its own
// stack.
//
// That lengthens its hold. So of releases that come fast, only the first after a short period does it, for the whole
// period. A hold is thus blamed with a chance in proportion to its length, and a long one always.
#include "callpath/holder.h"

#include "callpath/callers.h"
#include "callpath/wait.h"

enum { BLAME_PERIOD_TICKS = 1 << 17, TICKS_PER_THREAD = 1 << 12 };

struct queue lock_queues[LOCK_QUEUES];

void queue_join(struct waits *waits, const void *lock) {
    waits->lock_wait = store_id(waits->node);
    waits->blamed_until = waits->began;
    __atomic_store_n(&waits->lock, lock, __ATOMIC_RELEASE);
    __atomic_fetch_add(&queue_of(lock)->waiters, 1, __ATOMIC_RELAXED);
}

void queue_leave(struct waits *waits) {
    const void *lock = waits->lock;
    __atomic_store_n(&waits->lock, NULL, __ATOMIC_RELAXED);
    if (lock)
        __atomic_fetch_sub(&queue_of(lock)->waiters, 1, __ATOMIC_RELAXED);
}

static void add_blame(struct thread *thread, xf_id wait, const struct xf_node *place, int64_t ticks) {
    struct xf_node *node = place && ticks > 0 ? wait_node(thread, XF_HOLDER, wait, store_id(place)) : NULL;
    if (node)
        node->values[0] += ticks;
}

void holder_blame(const void *lock, void *cfa) {
    struct thread *thread = current_thread;
    struct queue *queue = queue_of(lock);
    if (!thread || !waits_are_recorded())
        return;
    uint64_t now_ticks = ticks();
    bool is_too_soon = __atomic_load_n(&queue->blamed, __ATOMIC_RELAXED) == lock &&
                       now_ticks < __atomic_load_n(&queue->next_blame_ticks, __ATOMIC_RELAXED);
    if (is_too_soon || !window_is_recording())
        return;
    int64_t now = window_clock();
    const struct xf_node *place = NULL;
    uint64_t period = BLAME_PERIOD_TICKS;
    for (struct thread *other = __atomic_load_n(&threads, __ATOMIC_ACQUIRE); other; other = other->next) {
        struct waits *waits = &other->waits;
        period += TICKS_PER_THREAD;
        if (__atomic_load_n(&waits->lock, __ATOMIC_ACQUIRE) != lock)
            continue;
        place = place ?: call_place(thread, (uintptr_t)cfa);
        add_blame(thread, waits->lock_wait, place,
                  now - __atomic_exchange_n(&waits->blamed_until, now, __ATOMIC_RELAXED));
    }
    __atomic_store_n(&queue->blamed, lock, __ATOMIC_RELAXED);
    __atomic_store_n(&queue->next_blame_ticks, now_ticks + period, __ATOMIC_RELAXED);
}

void holder_name(struct thread *thread, const struct xf_node *wait, const void *code, int64_t ticks) {
    uintptr_t call = (uintptr_t)code - 1;
    add_blame(thread, store_id(wait), wait_node(thread, XF_PLACE, module_code(module_at(call), call), 0), ticks);
}
