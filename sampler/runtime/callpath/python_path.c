#include "callpath/python_path.h"

// A code that has lost its place here is written again, but only with a new node. A forked child has a file of its own.
static uint64_t written[4096];

static bool write_code(struct tree *tree, const struct python_frame *frame) {
    uint64_t *slot = &written[frame->key % COUNT_OF(written)], mark = frame->key ^ store->pid;
    if (__atomic_load_n(slot, __ATOMIC_ACQUIRE) == mark)
        return true;
    size_t size = python_reader->describe(frame, NULL, 0);
    struct xf_python_code *record = size ? store_reserve(&tree->writer, (enum xf_type)XF_PYTHON_CODE, size) : NULL;
    if (!record)
        return false;
    python_reader->describe(frame, record, size);
    store_commit(&tree->writer, &record->record);
    __atomic_store_n(slot, mark, __ATOMIC_RELEASE);
    return true;
}

struct xf_node *python_child(struct tree *tree, struct xf_node *parent, const struct python_frame *frame,
                             bool may_add) {
    const enum xf_kind kind = (enum xf_kind)XF_PYTHON_FRAME;
    struct xf_node *node = tree_find(parent, kind, frame->key, frame->offset);
    if (node || !may_add || !write_code(tree, frame))
        return node;
    return tree_child(tree, parent, kind, frame->key, frame->offset, 1);
}
