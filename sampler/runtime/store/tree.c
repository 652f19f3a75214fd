#include "store/tree.h"

#include "base/system.h"

static struct xf_node *add(struct tree *tree, xf_id parent, enum xf_kind kind, uint64_t key, uint64_t detail,
                           unsigned value_count) {
    enum { MOST_VALUES = 64 }; // the count may be another node's, read from the file
    size_t size = sizeof(struct xf_node) + value_count * sizeof(int64_t);
    struct xf_node *node = value_count <= MOST_VALUES ? store_reserve(&tree->writer, XF_NODE, size) : NULL;
    if (!node)
        return NULL;
    node->parent = parent;
    node->kind = kind;
    node->key = key;
    node->detail = detail;
    store_commit(&tree->writer, &node->record);
    return node;
}

bool tree_start(struct tree *tree, xf_id thread) {
    tree->writer = (struct writer){.thread = thread};
    tree->root = add(tree, 0, XF_ROOT, 0, 0, 1);
    return tree->root != NULL;
}

// Each bit of the hash picks a side, so the search stays short with no rebalancing and no table to grow.
// Where there is no such child, it gives the link that one would take. A damaged link counts as an empty one.
static inline struct xf_node *search(struct xf_node *parent, enum xf_kind kind, uint64_t key, uint64_t detail,
                                     xf_id **link) {
    enum { LONGEST_SEARCH = 128 };
    *link = &parent->children;
    uint64_t hash = mix(key, detail << 1);
    for (unsigned step = 0; step < LONGEST_SEARCH; step++, hash >>= 1) {
        xf_id id = __atomic_load_n(*link, __ATOMIC_RELAXED);
        if (!store_holds(id, sizeof *parent))
            break;
        struct xf_node *node = store_at(id);
        if (node->key == key && node->detail == detail && node->kind == kind)
            return node;
        *link = &node->siblings[hash & 1];
    }
    return NULL;
}

struct xf_node *tree_find(struct xf_node *parent, enum xf_kind kind, uint64_t key, uint64_t detail) {
    xf_id *link;
    return search(parent, kind, key, detail, &link);
}

struct xf_node *tree_child(struct tree *tree, struct xf_node *parent, enum xf_kind kind, uint64_t key, uint64_t detail,
                           unsigned value_count) {
    xf_id *link;
    struct xf_node *node = search(parent, kind, key, detail, &link);
    if (!node && (node = add(tree, store_id(parent), kind, key, detail, value_count)))
        *link = store_id(node);
    return node;
}

const struct xf_node *tree_parent(const struct xf_node *node) {
    xf_id id = __atomic_load_n(&node->parent, __ATOMIC_RELAXED);
    return id && id < store_id(node) ? store_at(id) : NULL;
}
