#include "tree.h"

#include "system.h"

static struct xf_node *add(struct tree *tree, xf_id parent, enum xf_kind kind, uint64_t key, uint64_t detail,
                           unsigned value_count) {
    struct xf_node *node = store_reserve(&tree->writer, XF_NODE, sizeof *node + value_count * sizeof node->values[0]);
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
static inline xf_id *link_to(struct xf_node *parent, enum xf_kind kind, uint64_t key, uint64_t detail) {
    xf_id *link = &parent->children;
    for (uint64_t hash = mix(key, detail << 1); *link; hash >>= 1) {
        struct xf_node *node = store_at(*link);
        if (node->key == key && node->detail == detail && node->kind == kind)
            break;
        link = &node->siblings[hash & 1];
    }
    return link;
}

struct xf_node *tree_find(struct xf_node *parent, enum xf_kind kind, uint64_t key, uint64_t detail) {
    xf_id id = *link_to(parent, kind, key, detail);
    return id ? store_at(id) : NULL;
}

struct xf_node *tree_child(struct tree *tree, struct xf_node *parent, enum xf_kind kind, uint64_t key, uint64_t detail,
                           unsigned value_count) {
    xf_id *link = link_to(parent, kind, key, detail);
    if (*link)
        return store_at(*link);
    struct xf_node *node = add(tree, store_id(parent), kind, key, detail, value_count);
    if (node)
        *link = store_id(node);
    return node;
}
