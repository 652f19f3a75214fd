// The kernel signals the thread as its counter overflows. Only events of user mode are taken, so the signal finds no
// sleep to cut short. It is lost if the timer's is pending, and the clocks send none while in the kernel. So a sample
// weighs what the counter has gained since the last, and the timer's signal takes one too if that is overdue.
#include "sample/overflow.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>

#include "callpath/path.h"
#include "control/window.h"
#include "job/settings.h"
#include "sample/sample.h"

// A signal may outlast its counter. It is still not the program's, whose descriptors lie far lower.
static int lowest_file = INT_MAX;

void overflow_start(struct thread *thread) {
    struct counters *counters = &thread->counters;
    if (!sampled_event.period || !counters->totals)
        return;
    bool is_armed = counter_open(&counters->sampled, &sampled_event);
    int file = counters->sampled.file;
    struct f_owner_ex owner = {F_OWNER_TID, thread->id};
    is_armed = is_armed && SYSTEM(fcntl, file, F_SETOWN_EX, &owner) == 0 &&
               SYSTEM(fcntl, file, F_SETSIG, SAMPLING_SIGNAL) == 0 && SYSTEM(fcntl, file, F_SETFL, O_ASYNC) == 0;
    if (!is_armed) {
        store_count_loss(XF_LOSS_NO_COUNTERS);
        return;
    }
    for (int lowest = INT_MAX; file < lowest;)
        if (__atomic_compare_exchange_n(&lowest_file, &lowest, file, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            break;
    SYSTEM(ioctl, file, PERF_EVENT_IOC_ENABLE, 0);
}

bool overflow_sent(const siginfo_t *signal) {
    return signal->si_code == POLL_IN && signal->si_fd >= __atomic_load_n(&lowest_file, __ATOMIC_RELAXED);
}

// Stops the counter, and returns the events since the last sample if there are enough.
static int64_t take_events(struct thread *thread, uint64_t least) {
    struct counters *counters = &thread->counters;
    int64_t count;
    if (!counter_stop(&counters->sampled, &count, &counters->totals->values[XF_COUNT_FLAGS]) ||
        count - counters->sampled_count < (int64_t)least)
        return 0;
    int64_t events = count - counters->sampled_count;
    counters->sampled_count = count;
    return window_is_recording() ? events : 0;
}

// With no context, only the thread's routine is known.
static void record(struct thread *thread, const ucontext_t *context, int64_t events) {
    struct unwinder *unwinder = events ? sampling_take_stack(thread, context) : NULL;
    if (!unwinder)
        return;
    struct xf_node *stack = path_insert(thread, &thread->samples, unwinder, 0);
    struct xf_node *node = tree_child(&thread->samples, stack, XF_OVERFLOW, 0, 0, 1);
    if (node)
        node->values[0] += events;
    else
        store_count_loss(XF_LOSS_NO_SPACE);
    unwinder_give_back(unwinder);
}

static bool is_sampled(const struct thread *thread) {
    return thread && thread->counters.sampled.id && thread->counters.totals;
}

void overflow_enter(const siginfo_t *signal, const ucontext_t *context) {
    struct thread *thread = current_thread;
    if (is_sampled(thread))
        record(thread, context, take_events(thread, overflow_sent(signal) ? 1 : sampled_event.period));
}

void overflow_leave(void) {
    if (is_sampled(current_thread))
        counter_resume(&current_thread->counters.sampled);
}

// Threads that live for less than a period would else have no events at all.
void overflow_stop(struct thread *thread) {
    int64_t events = is_sampled(thread) ? take_events(thread, 1) : 0;
    if (thread->routine)
        record(thread, NULL, events);
}
