#include "path.h"

struct descent {
    struct tree *tree;
    struct xf_node *node;
    bool is_stuck;
    unsigned next_call;
};

static void descend(struct descent *descent, enum xf_kind kind, uint64_t key) {
    struct xf_node *child = descent->is_stuck ? NULL : tree_child(descent->tree, descent->node, kind, key, 0, 1);
    descent->is_stuck = !child;
    if (child)
        descent->node = child;
}

// Marks the open calls that belong to frames at or above this stack address.
static void mark_open_calls(struct descent *descent, const struct trace_state *trace, uintptr_t lowest) {
    for (; descent->next_call < trace_depth(trace) && trace->open[descent->next_call].stack >= lowest;
         descent->next_call++) {
        const struct xf_node *node = trace->open[descent->next_call].node;
        if (node->kind == XF_REGION || descent->next_call == trace_depth(trace) - 1)
            descend(descent, XF_WITHIN, store_id(node));
    }
}

struct xf_node *path_insert(struct thread *thread, struct tree *tree, const struct unwinder *unwinder,
                            unsigned skipped) {
    struct descent descent = {.tree = tree, .node = tree->root};
    if (thread->team)
        descend(&descent, XF_TEAM, thread->team);
    if (unwinder->cut)
        descend(&descent, XF_CUT, unwinder->cut);
    const struct guard *guard = &thread->callers.guard;
    const struct xf_node *wrapped = guard->cfa ? guard->node : NULL;
    for (unsigned i = unwinder->frame_count; i-- > skipped;) {
        mark_open_calls(&descent, &thread->trace, unwinder->frames[i].cfa);
        if (wrapped && tree == &thread->samples && unwinder->frames[i].cfa <= guard->cfa) {
            descend(&descent, XF_WITHIN, store_id(wrapped));
            wrapped = NULL;
        }
        descend(&descent, XF_FRAME, unwinder->frames[i].code);
    }
    mark_open_calls(&descent, &thread->trace, 0);
    if (descent.is_stuck)
        store_count_loss(XF_LOSS_NO_SPACE);
    return descent.node;
}
