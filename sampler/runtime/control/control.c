// A rank's commands are in the header of its first raw file, which all of its processes map. Each process
// plays them against its own state, in the order of time. So one that has slept through a delay, a pause
// and a resumption ends with the same windows as one that was watching. xf.ControlState.At foretells this.
#include "control/control.h"

#include "base/own_stack.h"
#include "base/text.h"
#include "control/baselines.h"
#include "control/usage.h"
#include "control/window.h"
#include "job/directory.h"
#include "job/job.h"
#include "job/settings.h"
#include "store/backing.h"

static struct lock lock;
static const struct xf_header *first;
static struct xf_control_state current; // the header has a copy

static void settle(uint64_t at_ns) {
    at_ns = at_ns > current.since_ns ? at_ns : current.since_ns;
    if (current.state == XF_RECORDING && current.left_ns != NEVER)
        current.left_ns -= at_ns - current.since_ns < current.left_ns ? at_ns - current.since_ns : current.left_ns;
    current.since_ns = at_ns;
    if (current.state < XF_STOPPED)
        current.state = !current.left_ns ? XF_STOPPED : current.is_on && !current.starts_ns ? XF_RECORDING : XF_PAUSED;
    window_switch(current.state == XF_RECORDING, at_ns);
    // The process may have stopped for reasons of its own.
    if (store->control < XF_STOPPED || current.state == XF_CANCELLED)
        store->control = current.state;
}

static uint64_t next_change_ns(void) {
    if (current.state == XF_RECORDING)
        return current.left_ns == NEVER ? NEVER : current.since_ns + current.left_ns;
    return current.starts_ns ?: NEVER;
}

static void pass_time(uint64_t until_ns) {
    for (uint64_t at_ns; (at_ns = next_change_ns()) <= until_ns;) {
        current.starts_ns = 0;
        settle(at_ns);
    }
}

static void obey(uint64_t command, uint64_t now_ns) {
    enum xf_control state = command % XF_CONTROLS;
    uint64_t at_ns = command < now_ns ? command : now_ns;
    pass_time(at_ns);
    current.is_on = state == XF_RECORDING;
    current.starts_ns = 0;
    if (state >= XF_STOPPED && state > current.state)
        current.state = state;
    settle(at_ns);
}

// Returns the present time.
static uint64_t begin_changes(void) {
    lock_take(&lock);
    uint64_t given = first ? __atomic_load_n(&first->commands.count, __ATOMIC_ACQUIRE) : current.obeyed;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (given - current.obeyed > XF_COMMANDS_KEPT)
        current.obeyed = given > XF_COMMANDS_KEPT ? given - XF_COMMANDS_KEPT : 0;
    for (; current.obeyed < given; current.obeyed++)
        obey(first->commands.latest[current.obeyed % XF_COMMANDS_KEPT], now_ns);
    pass_time(now_ns);
    return now_ns;
}

static void end_changes(uint64_t now_ns) {
    baselines_update_all();
    __atomic_thread_fence(__ATOMIC_RELEASE); // pat-ctl takes the new state to mean that those are written
    store->control_state = current;
    // The rate of ticks is only roughly known in a young process. Too early a look costs nothing.
    uint64_t next_ns = next_change_ns();
    pat_window.due_ticks = next_ns == NEVER ? NEVER : usage_ticks_at(usage_age_ns(now_ns + (next_ns - now_ns) / 2));
    pat_window.obeyed = first ? current.obeyed : 0;
    __atomic_store_n(&pat_window.plain, pat_window.is_open ? pat_window.obeyed : NEVER, __ATOMIC_RELEASE);
    lock_release(&lock);
}

static void catch_up(void *unused) {
    (void)unused;
    end_changes(begin_changes());
}

void pat_window_catch_up(void) {
    on_own_stack(catch_up, NULL);
}

bool control_is_on(void) {
    window_is_open();
    return current.is_on;
}

static void set_switch(void *is_on) {
    uint64_t now_ns = begin_changes();
    current.is_on = *(const bool *)is_on;
    settle(now_ns);
    end_changes(now_ns);
}

void control_switch(bool is_on) {
    if (is_on != control_is_on())
        on_own_stack(set_switch, &is_on);
}

void control_listen(void) {
    static char path[PATH_MAX];
    if (first || !*experiment_directory)
        return;
    FORMAT(path, "%s/xf-files/pe.%u.xf", experiment_directory, origin.launch.rank);
    if ((first = backing_map_header(path)))
        pat_window.commands = &first->commands.count;
}

void control_start(void) {
    uint64_t delay_ns = (uint64_t)setting_number(SETTING_START_AFTER);
    struct xf_control_state own = {
        .is_on = delay_ns || setting_number(SETTING_RECORD),
        .since_ns = usage_started_ns(),
        .starts_ns = delay_ns ? usage_started_ns() + delay_ns : 0,
        .left_ns = (uint64_t)setting_number(SETTING_DURATION),
    };
    own.settings = mix(mix(mix(1, own.is_on), delay_ns), own.left_ns);
    if (origin.is_inherited)
        control_listen();
    // A script may give the program that it starts a window of its own.
    current = first && first->control_state.settings == own.settings ? first->control_state : own;
    lock_take(&lock);
    settle(current.since_ns);
    lock_release(&lock);
    pat_window_catch_up();
}

// A child copies the header only once it runs, when its parent may have moved on.
static struct xf_control_state state_at_fork;
static struct window window_at_fork;

void control_before_fork(void) {
    lock_take(&lock);
    state_at_fork = current;
    window_at_fork = pat_window;
    lock_release(&lock);
}

void control_restart(void) {
    lock = (struct lock){0};
    store->control_state = current = state_at_fork;
    store->control = process_is_measured ? state_at_fork.state : XF_STOPPED;
    pat_window = window_at_fork;
    window_restart();
}
