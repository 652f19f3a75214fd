// Probes count in their slots whether or not the window is open, so that they need not look.
// What lies outside it is taken out afterwards, by the baselines that xf_slots.h describes.
#include "control/baselines.h"

#include "control/window.h"
#include "thread/thread.h"

// False when it has been turned already, by pat-ctl.
static bool turn(xf_baseline *baseline, uint64_t total, bool is_closed) {
    xf_baseline before = *(volatile xf_baseline *)baseline;
    if ((before & 1) == is_closed)
        return false;
    *baseline = (total - (before >> 1)) << 1 | is_closed;
    return true;
}

static uint64_t calls_of(xf_count count) {
    return (uint64_t)-count % XF_THROTTLED;
}

static void update_loop(struct xf_loop_slot *loop, struct xf_loop_baselines *baselines, bool is_closed) {
    if (!turn(&baselines->hits, calls_of(loop->hits) - (loop->frame != 0), is_closed))
        return;
    turn(&baselines->trips, loop->trips, is_closed);
    if (is_closed) {
        baselines->most = loop->most;
        baselines->not_least = loop->not_least;
    } else {
        loop->most = baselines->most;
        loop->not_least = baselines->not_least;
    }
}

void baselines_update(struct xf_slots *slots) {
    bool is_closed = !pat_window.is_open;
    uint32_t function_count = __atomic_load_n(&slots->function_count, __ATOMIC_RELAXED);
    uint32_t loop_count = __atomic_load_n(&slots->loop_count, __ATOMIC_RELAXED);
    struct xf_loop_slot *loops = (struct xf_loop_slot *)&slots->calls[function_count];
    xf_baseline *call_baselines = (xf_baseline *)&loops[loop_count];
    struct xf_loop_baselines *loop_baselines = (struct xf_loop_baselines *)&call_baselines[function_count];
    bool is_in_file = (uintptr_t)slots - (uintptr_t)store < store_capacity;
    if (is_in_file && !store_holds(store_id(slots), (uintptr_t)&loop_baselines[loop_count] - (uintptr_t)slots))
        return;
    for (unsigned i = 0; i < function_count; i++)
        turn(&call_baselines[i], calls_of(slots->calls[i]), is_closed);
    for (unsigned i = 0; i < loop_count; i++)
        update_loop(&loops[i], &loop_baselines[i], is_closed);
}

void baselines_update_all(void) {
    // The first module is that of the examples.
    for (struct thread *thread = threads; thread; thread = thread->next)
        for (unsigned i = 1; thread->trace.top && i < MAX_TRACED_MODULES; i++)
            if (thread->trace.slots[i])
                baselines_update(thread->trace.slots[i]);
}
