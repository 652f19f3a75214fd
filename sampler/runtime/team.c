// No thread writes to another's data here, so a team of any size costs each thread two readings of
// the clock, and two more for each barrier. Only work is timed: a worker is never told when the
// closing barrier ends, so a reader takes its wait to be the region's time less its work.
#include "team.h"

#include "thread.h"

static struct membership *innermost(void) {
    struct thread *thread = current_thread;
    return thread && thread->teams.depth <= MAX_TEAM_DEPTH ? &thread->teams.levels[thread->teams.depth] : NULL;
}

static bool is_working(const struct membership *member) {
    return member->is_alone || member->is_in_task || !member->is_waiting;
}

static xf_code code_of(struct teams *teams, uintptr_t address) {
    const struct module *module = teams->last_module;
    if (!module || !module->is_loaded || address < module->start || address >= module->end)
        teams->last_module = module = module_at(address);
    return module_code(module, address);
}

xf_id team_find_region(const void *body, void *cfa) {
    struct thread *thread = current_thread;
    if (!thread || !store_is_recording() || thread->teams.depth >= MAX_TEAM_DEPTH)
        return 0;
    const struct xf_node *outer = innermost()->share;
    xf_code code = code_of(&thread->teams, (uintptr_t)body);
    struct xf_node *node = call_site_child(thread, (uintptr_t)cfa, XF_PARALLEL, code, outer ? store_id(outer) : 0);
    if (!node)
        store_count_loss(XF_LOSS_NO_SPACE);
    return node ? store_id(node) : 0;
}

void team_start(xf_id region) {
    if (current_thread)
        current_thread->teams.depth++;
    struct membership *member = innermost();
    if (member)
        *member = (struct membership){.region = region, .start = region ? ticks() : 0};
}

void team_end(void) {
    // A child that was forked inside the region has started none.
    if (!current_thread || current_thread->teams.depth == 0)
        return;
    struct membership *member = innermost();
    current_thread->teams.depth--;
    if (!member || !member->share)
        return;
    int64_t now = (int64_t)ticks();
    member->share->values[XF_TICKS] += now;
    if (is_working(member))
        member->share->values[XF_WORK_TICKS] += now;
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
        *member = (struct membership){.region = region};
        team_set_attached(true);
    }
    member->is_alone = size == 1;
    member->share = member->region ? find_share(current_thread, member->region, size) : NULL;
    if (!member->share)
        return;
    member->share->values[XF_CALLS]++;
    member->share->values[XF_TICKS] -= (int64_t)member->start;
    member->share->values[XF_WORK_TICKS] -= (int64_t)(member->is_alone ? member->start : ticks());
}

void team_leave(void) {
    team_set_waiting(true);
    team_set_attached(false);
}

static bool change(struct membership *member, bool *state, bool value) {
    bool before = *state;
    bool was_working = is_working(member);
    *state = value;
    if (member->share && was_working != is_working(member))
        member->share->values[XF_WORK_TICKS] += was_working ? (int64_t)ticks() : -(int64_t)ticks();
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
