#include "callpath/path.h"

#include <limits.h>

#include "callpath/callers.h"
#include "callpath/python_path.h"
#include "job/settings.h"

struct descent {
    struct thread *thread;
    const struct unwinder *unwinder;
    struct tree *tree;
    struct xf_node *node;
    bool may_add;
    bool is_stuck;
    unsigned python_left; // the frames that are still to come
    unsigned next_call;
    unsigned next_region;
    unsigned region_frames; // those outside the next region, plus one; 0 until they are needed
};

static void descend(struct descent *descent, enum xf_kind kind, uint64_t key) {
    struct xf_node *child = descent->is_stuck  ? NULL
                            : descent->may_add ? tree_child(descent->tree, descent->node, kind, key, 0, 1)
                                               : tree_find(descent->node, kind, key, 0);
    descent->is_stuck = !child;
    if (child)
        descent->node = child;
}

// Passes through the Python frames that lie outside a native one. They come before the frame that runs them.
static void descend_python(struct descent *descent, unsigned native) {
    const struct python_frame *frames = descent->unwinder->python.frames;
    while (descent->python_left && frames[descent->python_left - 1].host >= native && !descent->is_stuck) {
        struct xf_node *child =
            python_child(descent->tree, descent->node, &frames[--descent->python_left], descent->may_add);
        descent->is_stuck = !child;
        if (child)
            descent->node = child;
    }
}

// The frames of a node's path, or 0 when it is cut.
static unsigned frames_above(const struct xf_node *node) {
    unsigned count = 0;
    for (; node && node->kind != XF_CUT; node = tree_parent(node)) {
        if (node->kind == XF_ROOT)
            return count;
        count += node->kind == XF_FRAME;
    }
    return 0;
}

// How many of a stack's frames, from the outermost, lie outside the region.
static unsigned region_outer_frames(const struct region *region, const struct unwinder *unwinder) {
    if (unwinder->frame_count == 0)
        return 0;
    const struct frame *outermost = &unwinder->frames[unwinder->frame_count - 1];
    unsigned position = unwinder->cut ? 0 : frames_above(region->site);
    unsigned outer = position;
    if (position == 0)
        while (outer < unwinder->frame_count && (outermost - outer)->cfa > region->cfa)
            outer++;
    for (const struct xf_node *node = region->site; node && position > 0; node = tree_parent(node))
        if (node->kind == XF_FRAME &&
            (--position >= unwinder->frame_count || (outermost - position)->code != node->key))
            outer = position + 1;
    return outer;
}

static bool enters_region(struct descent *descent, unsigned frames_passed) {
    const struct region *region = &descent->thread->regions.open[descent->next_region];
    descent->region_frames = descent->region_frames ?: region_outer_frames(region, descent->unwinder) + 1;
    if (frames_passed < descent->region_frames - 1)
        return false;
    descent->region_frames = 0;
    descent->next_region++;
    return true;
}

// It looks past the ranges that other threads have stopped.
static const struct open_call *innermost_call(const struct thread *thread) {
    const struct open_call *call = thread->trace.top;
    for (unsigned i = thread->regions.timed;
         i > 0 && call->node->kind == XF_REGION && region_is_stopped(&thread->regions, i - 1); i--)
        call--;
    return call;
}

// Passes through the open calls that belong to the frames passed, which are those at or above this stack address.
static void descend_open_calls(struct descent *descent, unsigned frames_passed, uintptr_t lowest) {
    const struct trace_state *trace = &descent->thread->trace;
    for (; descent->next_call < trace_depth(trace); descent->next_call++) {
        const struct open_call *call = &trace->open[descent->next_call];
        bool is_region = call->node->kind == XF_REGION && descent->next_region < MAX_OPEN_REGIONS;
        if (is_region ? !enters_region(descent, frames_passed) : call->stack < lowest)
            return;
        if (is_region ? !region_is_stopped(&descent->thread->regions, descent->next_region - 1)
                      : call == innermost_call(descent->thread))
            descend(descent, XF_WITHIN, store_id(call->node));
    }
}

// Goes through the frames from first, the outermost, down to last.
static void follow(struct descent *descent, enum xf_cut cut, unsigned first, unsigned last) {
    const struct unwinder *unwinder = descent->unwinder;
    if (descent->thread->team)
        descend(descent, XF_TEAM, descent->thread->team);
    if (cut)
        descend(descent, XF_CUT, cut);
    const struct callers *callers = &descent->thread->callers;
    const struct guard *guard = &callers->guard;
    bool is_of_wrapper = descent->tree == &callers->tree;
    const struct xf_node *wrapped =
        is_of_wrapper || !first ? NULL : call_around(descent->thread, frame_anchor(unwinder->frames) - 1);
    for (unsigned i = first; i-- > last;) {
        descend_open_calls(descent, unwinder->frame_count - 1 - i, unwinder->frames[i].cfa);
        if (wrapped && frame_anchor(&unwinder->frames[i]) <= guard->cfa) {
            descend(descent, XF_WITHIN, store_id(wrapped));
            wrapped = NULL;
        }
        descend_python(descent, i);
        descend(descent, XF_FRAME, unwinder->frames[i].code);
    }
    descend_python(descent, last + 1); // where the cut left no native frame
    descend_open_calls(descent, UINT_MAX, 0);
    // A traced run times the waits of an OpenMP team, so their samples must not claim that time again.
    const struct teams *teams = &descent->thread->teams;
    const struct membership *member = &teams->levels[teams->depth <= MAX_TEAM_DEPTH ? teams->depth : 0];
    if (settings.tracing && descent->tree == &descent->thread->samples && member->share &&
        member->state != TEAM_WORKING)
        descend(descent, XF_WITHIN, store_id(member->share));
}

// As the file fills up, a new stack keeps just its innermost frame, and that of Python, and then not even that. The
// last of the space is thus left for counts and totals.
struct xf_node *path_insert(struct thread *thread, struct tree *tree, const struct unwinder *unwinder,
                            unsigned skipped) {
    const struct descent start = {thread, unwinder, tree, tree->root, .may_add = true};
    struct descent descent = start;
    descent.may_add = store_has_room(ROOM_FOR_STACKS);
    const struct python_stack *python = &unwinder->python;
    descent.python_left = unwinder->cut == XF_CUT_THREAD_ENDED ? 0 : python->count;
    enum xf_cut cut = unwinder->cut;
    unsigned first = unwinder->frame_count;
    if (descent.python_left && python->cut) {
        cut = python->cut;
        first = python->frames[python->count - 1].host < first ? python->frames[python->count - 1].host + 1 : first;
    }
    bool has_python = descent.python_left > 0;
    follow(&descent, cut, first, skipped);
    if (descent.is_stuck && !descent.may_add) {
        store_count_loss(XF_LOSS_DATA_LIMIT);
        descent = start;
        descent.may_add = store_has_room(ROOM_FOR_FRAMES);
        descent.python_left = has_python;
        follow(&descent, XF_CUT_DATA_LIMIT, skipped + (skipped < unwinder->frame_count), skipped);
    }
    if (descent.is_stuck && !descent.may_add) {
        descent = start;
        follow(&descent, XF_CUT_DATA_LIMIT, 0, 0);
    }
    if (descent.is_stuck)
        store_count_loss(XF_LOSS_NO_SPACE);
    return descent.node;
}
