// No thread writes to another's data here, so a team of any size costs each thread two readings of
// the clock, and two more for each barrier. Only work is timed: a worker is never told when the
// closing barrier ends, so a reader takes its wait to be the region's time less its work.
#include "wrap/team.h"

#include "callpath/callers.h"
#include "callpath/wait.h"
#include "job/settings.h"
#include "thread/thread.h"
#include "trace/trace.h"
#include "wrap/team_pace.h"

THREAD_LOCAL struct pace team_pace;

static struct wrapped openmp_wait = {"(OpenMP wait)", "OMP", 0, 0};

static struct membership *innermost(void) {
    struct thread *thread = current_thread;
    return thread && thread->teams.depth <= MAX_TEAM_DEPTH ? &thread->teams.levels[thread->teams.depth] : NULL;
}

// A thread that is alone in its team can wait only for a lock.
static bool stops_work(const struct membership *member, enum team_state state) {
    return state == TEAM_QUEUING || (!member->is_alone && (state == TEAM_WAITING || state == TEAM_DONE));
}

// In a traced run a wait is kept as a wrapped call is, so that the traced function around it is not charged.
static struct xf_node *find_wait(struct thread *thread) {
    const struct trace_state *trace = &thread->trace;
    bool is_timed = settings.tracing && (trace_depth(trace) > 0 || thread->record->number == 0);
    if (!is_timed || thread->callers.guard.cfa || !wrapped_label(&openmp_wait))
        return NULL;
    struct tree *shares = &thread->teams.shares;
    struct xf_node *caller = tree_child(shares, shares->root, XF_TEAM, innermost()->region, 0, 1);
    if (caller && trace_depth(trace) > 0)
        caller = tree_child(shares, caller, XF_WITHIN, store_id(trace->top->node), 0, 1);
    return caller ? tree_child(shares, caller, XF_CALL, openmp_wait.name_label, openmp_wait.group_label, XF_CALL_VALUES)
                  : NULL;
}

static void begin_wait(struct membership *member, int64_t now) {
    member->wait = find_wait(current_thread);
    if (member->wait)
        member->wait->values[XF_TICKS] -= now;
}

static void end_wait(struct membership *member, int64_t now) {
    if (member->wait)
        stop_clock(&member->wait->values[XF_TICKS], now);
    member->wait = NULL;
}

// A worker's part ends with its body, since it is never told when the closing barrier does.
static void log_state(struct membership *member, bool is_in_team, bool is_waiting, int64_t clock) {
    struct thread *thread = current_thread;
    uint64_t now = window_ticks_at(clock);
    if (member->is_wait_logged)
        log_end(thread, member->share, now);
    if (member->is_logged && !is_in_team)
        log_end(thread, store_at(member->region), now);
    member->is_logged = is_in_team && (member->is_logged || log_begin(thread, store_at(member->region), now));
    member->is_wait_logged = is_in_team && is_waiting && log_begin(thread, member->share, now);
}

// libgomp sleeps on a bare futex, which no wrapper sees. A short wait is not worth asking the kernel about.
static __attribute__((noinline)) void place_sleep(int64_t waited) {
    wait_ended(&openmp_wait, XF_CAUSE_BARRIER, window_clock() - waited, NULL, ANCHOR());
    __asm__ volatile(""); // the stack is known by this frame
}

static inline void place_long_wait(int64_t waited) {
    enum { LONG_TICKS = 1 << 16 };
    if (waited > LONG_TICKS)
        place_sleep(waited);
}

static xf_code code_of(struct teams *teams, uintptr_t address) {
    const struct module *module = teams->last_module;
    if (!module || !module->is_loaded || address < module->start || address >= module->end)
        teams->last_module = module = module_at(address);
    return module_code(module, address);
}

xf_id team_find_region(const void *body, void *cfa) {
    struct thread *thread = current_thread;
    // A region that starts in a pause may last beyond it.
    if (!thread || store->control >= XF_STOPPED || thread->teams.depth >= MAX_TEAM_DEPTH)
        return 0;
    const struct xf_node *outer = innermost()->share;
    xf_code code = code_of(&thread->teams, (uintptr_t)body);
    struct xf_node *node = call_site(thread, (uintptr_t)cfa, XF_PARALLEL, code, outer ? store_id(outer) : 0);
    if (!node)
        store_count_loss(XF_LOSS_NO_SPACE);
    return node ? store_id(node) : 0;
}

// Returns how many outermost regions were open. The count is kept with the pid, so a forked child begins with none.
static unsigned count_open_regions(int change) {
    static uint64_t open;
    uint64_t none = (uint64_t)store->pid << 32, seen = __atomic_load_n(&open, __ATOMIC_RELAXED), before;
    do
        before = seen >> 32 == none >> 32 ? seen : none;
    while (!__atomic_compare_exchange_n(&open, &seen, before + (uint64_t)change, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED));
    return (unsigned)before;
}

void team_start(xf_id region) {
    if (current_thread)
        current_thread->teams.depth++;
    struct membership *member = innermost();
    if (member)
        *member = (struct membership){.region = region, .start = region ? (uint64_t)window_clock() : 0};
}

void team_end(void) {
    // A child that was forked inside the region has started none.
    if (!current_thread || current_thread->teams.depth == 0)
        return;
    struct membership *member = innermost();
    current_thread->teams.depth--;
    if (!member || !member->share)
        return;
    int64_t now = window_clock();
    stop_clock(&member->share->values[XF_TICKS], now);
    end_wait(member, now);
    if (settings.logs_calls)
        log_state(member, false, false, now);
    if (stops_work(member, member->state))
        place_long_wait(now - (int64_t)member->since);
    else
        stop_clock(&member->share->values[XF_WORK_TICKS], now);
    if (member->is_outermost && count_open_regions(-1) == 1)
        member->share->values[XF_PARALLEL_TICKS] += now;
}

static struct xf_node *find_share(struct thread *thread, xf_id region, unsigned size) {
    struct tree *shares = &thread->teams.shares;
    bool has_tree = shares->root || tree_start(shares, store_id(thread->record));
    struct xf_node *share = has_tree ? tree_child(shares, shares->root, XF_SHARE, region, size, XF_SHARE_VALUES) : NULL;
    if (!share)
        store_count_loss(XF_LOSS_NO_SPACE);
    return share;
}

// A worker stands in a team only while it does that team's work, so that no caller is charged with its idling.
static void set_attached(bool is_attached) {
    struct thread *thread = current_thread;
    if (thread->teams.depth > 0)
        return;
    thread->team = is_attached ? thread->teams.levels[0].region : 0;
    if (trace_depth(&thread->trace) == 0)
        trace_follow_team(thread);
}

void team_join(xf_id region, unsigned size, bool is_starter) {
    struct thread *thread = current_thread;
    struct membership *member = innermost();
    if (!member || is_starter != (thread->teams.depth > 0))
        return;
    if (!is_starter) {
        team_set_state(TEAM_DONE);
        if (member->wait)
            end_wait(member, window_clock());
        *member = (struct membership){.region = region};
        set_attached(true);
    }
    member->is_alone = size == 1;
    member->share = member->region ? find_share(thread, member->region, size) : NULL;
    if (!member->share)
        return;
    member->share->values[XF_CALLS] += window_is_open();
    member->share->values[XF_TICKS] -= (int64_t)member->start;
    member->is_outermost = thread->teams.depth == 1 && !thread->teams.levels[0].share;
    if (member->is_outermost && count_open_regions(1) == 0)
        member->share->values[XF_PARALLEL_TICKS] -= (int64_t)member->start;
    int64_t now = member->is_alone ? (int64_t)member->start : window_clock();
    member->share->values[XF_WORK_TICKS] -= now;
    if (settings.logs_calls)
        log_state(member, true, false, is_starter ? (int64_t)member->start : now);
    if (is_starter && !member->is_alone) {
        begin_wait(member, (int64_t)member->start);
        end_wait(member, now);
        place_long_wait(now - (int64_t)member->start);
    }
}

void team_add_wait(enum team_state state, int64_t waited) {
    struct membership *member = innermost();
    if (!member || !member->share || !window_is_open())
        return;
    member->share->values[state == TEAM_QUEUING ? XF_BRIEF_QUEUE_TICKS : XF_BRIEF_WAIT_TICKS] += waited;
    struct xf_node *wait = find_wait(current_thread);
    if (wait)
        wait->values[XF_TICKS] += waited;
}

// Returns the length of the wait that it ends.
static int64_t switch_clocks(struct membership *member, enum team_state before, enum team_state state) {
    int64_t now = window_clock(), waited = stops_work(member, before) ? now - (int64_t)member->since : 0;
    member->since = (uint64_t)now;
    if (!member->share)
        return waited;
    if (settings.logs_calls)
        log_state(member, state != TEAM_DONE || current_thread->teams.depth > 0, stops_work(member, state), now);
    int64_t *values = member->share->values;
    if (stops_work(member, before))
        end_wait(member, now);
    else
        stop_clock(&values[XF_WORK_TICKS], now);
    if (before == TEAM_QUEUING)
        stop_clock(&values[XF_QUEUE_TICKS], now);
    if (stops_work(member, state))
        begin_wait(member, now);
    else
        values[XF_WORK_TICKS] -= now;
    if (state == TEAM_QUEUING)
        values[XF_QUEUE_TICKS] -= now;
    return waited;
}

// Returns how long the thread has waited.
static inline int64_t change(struct membership *member, enum team_state state) {
    enum team_state before = member->state;
    int64_t waited = 0;
    if (before == state)
        return 0;
    member->state = state;
    if (before & TEAM_COARSE && (waited = coarse_ticks_since(member->since)))
        team_add_wait(before & ~TEAM_COARSE, waited);
    if (before == TEAM_QUEUING || state == TEAM_QUEUING ||
        (member->share && stops_work(member, before) != stops_work(member, state)))
        waited += switch_clocks(member, before, state);
    if ((before & ~TEAM_COARSE) != TEAM_QUEUING)
        place_long_wait(waited);
    if (state & TEAM_COARSE)
        member->since = coarse_ns();
    if (before == TEAM_DONE || state == TEAM_DONE)
        set_attached(state != TEAM_DONE);
    return waited;
}

enum team_state team_set_state(enum team_state state) {
    struct membership *member = innermost();
    if (!member)
        return TEAM_WORKING;
    enum team_state before = member->state;
    change(member, state);
    return before;
}

bool team_begin_wait(enum team_state state) {
    struct membership *member = innermost();
    if (!member || member->state != TEAM_WORKING)
        return false;
    change(member, state);
    return true;
}

bool team_begin_brief_wait(enum team_state state) {
    struct membership *member = innermost();
    if (!member || member->state != TEAM_WORKING || !member->share || !stops_work(member, state))
        return false;
    change(member, pace_is_rapid() ? state | TEAM_COARSE : state);
    return true;
}

int64_t team_end_wait(void) {
    struct membership *member = innermost();
    return member ? change(member, TEAM_WORKING) : 0;
}

bool pat_team_is_waiting(void) {
    const struct membership *member = innermost();
    return member && member->state != TEAM_WORKING;
}
