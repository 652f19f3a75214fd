// No thread writes to another's data here, so a team of any size costs each thread two readings of
// the clock, and two more for each barrier. Only work is timed: a worker is never told when the
// closing barrier ends, so a reader takes its wait to be the region's time less its work.
#include "wrap/team.h"

#include "callpath/callers.h"
#include "job/settings.h"
#include "thread/thread.h"
#include "trace/trace.h"

static struct membership *innermost(void) {
    struct thread *thread = current_thread;
    return thread && thread->teams.depth <= MAX_TEAM_DEPTH ? &thread->teams.levels[thread->teams.depth] : NULL;
}

static bool is_working(const struct membership *member) {
    return member->is_alone || member->is_in_task || !member->is_waiting;
}

// In a traced run a wait is kept as a wrapped call is, so that the traced function around it is not charged.
static struct xf_node *find_wait(struct thread *thread) {
    static struct wrapped wait = {"(OpenMP wait)", "OMP", 0, 0};
    const struct trace_state *trace = &thread->trace;
    bool is_timed = settings.tracing && (trace_depth(trace) > 0 || thread->record->number == 0);
    if (!is_timed || thread->callers.guard.cfa || !wrapped_label(&wait))
        return NULL;
    struct tree *shares = &thread->teams.shares;
    struct xf_node *caller = shares->root;
    if (trace_depth(trace) > 0)
        caller = tree_child(shares, caller, XF_WITHIN, store_id(trace->top->node), 0, 1);
    return caller ? tree_child(shares, caller, XF_CALL, wait.name_label, wait.group_label, XF_CALL_VALUES) : NULL;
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
    if (is_working(member))
        stop_clock(&member->share->values[XF_WORK_TICKS], now);
}

static struct xf_node *find_share(struct thread *thread, xf_id region, unsigned size) {
    struct tree *shares = &thread->teams.shares;
    bool has_tree = shares->root || tree_start(shares, store_id(thread->record));
    struct xf_node *share = has_tree ? tree_child(shares, shares->root, XF_SHARE, region, size, XF_SHARE_VALUES) : NULL;
    if (!share)
        store_count_loss(XF_LOSS_NO_SPACE);
    return share;
}

void team_join(xf_id region, unsigned size, bool is_starter) {
    struct membership *member = innermost();
    if (!member || is_starter != (current_thread->teams.depth > 0))
        return;
    if (!is_starter) {
        team_leave();
        if (member->wait)
            end_wait(member, window_clock());
        *member = (struct membership){.region = region};
        team_set_attached(true);
    }
    member->is_alone = size == 1;
    member->share = member->region ? find_share(current_thread, member->region, size) : NULL;
    if (!member->share)
        return;
    member->share->values[XF_CALLS] += window_is_open();
    member->share->values[XF_TICKS] -= (int64_t)member->start;
    int64_t now = member->is_alone ? (int64_t)member->start : window_clock();
    member->share->values[XF_WORK_TICKS] -= now;
    if (is_starter && !member->is_alone) {
        begin_wait(member, (int64_t)member->start);
        end_wait(member, now);
    }
}

void team_leave(void) {
    team_set_waiting(true);
    team_set_attached(false);
}

static bool change(struct membership *member, bool *state, bool value) {
    bool before = *state;
    bool was_working = is_working(member);
    *state = value;
    if (!member->share || was_working == is_working(member))
        return before;
    int64_t now = window_clock();
    if (was_working) {
        stop_clock(&member->share->values[XF_WORK_TICKS], now);
        begin_wait(member, now);
    } else {
        member->share->values[XF_WORK_TICKS] -= now;
        end_wait(member, now);
    }
    return before;
}

bool team_set_waiting(bool is_waiting) {
    struct membership *member = innermost();
    return member && !member->is_in_task && change(member, &member->is_waiting, is_waiting);
}

bool team_set_in_task(bool is_in_task) {
    struct membership *member = innermost();
    return member && change(member, &member->is_in_task, is_in_task);
}

bool team_is_in_task(void) {
    const struct membership *member = innermost();
    return member && member->is_in_task;
}

bool pat_team_is_waiting(void) {
    const struct membership *member = innermost();
    return member && !is_working(member);
}

bool team_set_attached(bool is_attached) {
    struct thread *thread = current_thread;
    if (!thread || thread->teams.depth > 0)
        return true;
    bool was_attached = thread->team != 0;
    thread->team = is_attached ? thread->teams.levels[0].region : 0;
    if (trace_depth(&thread->trace) == 0)
        trace_follow_team(thread);
    return was_attached;
}
