#include "control/window.h"

#include "control/energy.h"
#include "control/usage.h"
#include "thread/thread_times.h"

_Static_assert(offsetof(struct window, commands) == WINDOW_COMMANDS, "WINDOW_COMMANDS");
_Static_assert(offsetof(struct window, plain) == WINDOW_PLAIN, "WINDOW_PLAIN");
_Static_assert(offsetof(struct window, due_ticks) == WINDOW_DUE, "WINDOW_DUE");
_Static_assert(offsetof(struct window, lag) == WINDOW_LAG, "WINDOW_LAG");

static const struct xf_commands no_commands;

struct window pat_window = {.commands = &no_commands.count, .due_ticks = NEVER, .is_open = true};
extern struct window own_window __attribute__((alias("pat_window")));

// Since the start of the process.
static uint64_t switched_ns;
static uint64_t switched_ticks;

static void open_at(uint64_t age_ns, uint64_t at_ticks) {
    struct xf_window *account = &store->window;
    pat_window.lag = at_ticks - pat_window.stopped_at;
    if (account->closings == 0)
        account->opened_ns = age_ns;
    __atomic_store_n(&pat_window.is_open, true, __ATOMIC_RELEASE);
    account->is_closed = false;
}

static void close_at(uint64_t age_ns, uint64_t at_ticks) {
    struct xf_window *account = &store->window;
    account->last_clock = pat_window.stopped_at = at_ticks - pat_window.lag;
    pat_window.plain = NEVER;
    __atomic_store_n(&pat_window.is_open, false, __ATOMIC_RELEASE);
    account->closings += age_ns > 0;
    account->closed_ns = age_ns;
    account->is_closed = true;
}

static void threads_follow_window(bool opens, uint64_t at_ns, bool reads_waits) {
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->state != THREAD_LIVE)
            continue;
        (opens ? times_resume : times_update)(thread, at_ns, reads_waits);
        counters_switch(thread, opens);
        thread->callers.guard.repeats_left = 0; // a poll that repeats does not look at the window
    }
}

void window_switch(bool opens, uint64_t at_ns) {
    if (opens == pat_window.is_open)
        return;
    uint64_t age_ns = usage_age_ns(at_ns) > switched_ns ? usage_age_ns(at_ns) : switched_ns;
    uint64_t at_ticks = usage_ticks_at(age_ns) - store->start_ticks;
    switched_ticks = at_ticks > switched_ticks ? at_ticks : switched_ticks;
    // Reading how long threads have waited for a core is slow, and a program may switch at every step.
    bool was_long = age_ns - switched_ns > 10 * MILLISECOND;
    switched_ns = age_ns;

    energy_renew(at_ns, true);
    if (!opens)
        close_at(age_ns, store->start_ticks + switched_ticks);
    usage_follow_window(opens);
    threads_follow_window(opens, at_ns, was_long);
    if (opens)
        open_at(age_ns, store->start_ticks + switched_ticks);
}

void window_restart(void) {
    switched_ns = switched_ticks = pat_window.lag = 0;
    store->window = (struct xf_window){0};
    if (!pat_window.is_open)
        close_at(0, store->start_ticks);
}
