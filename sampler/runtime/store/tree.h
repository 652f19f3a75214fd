// Calling-context trees in the raw file. A tree has one writer, so nothing here needs a lock.
#pragma once

#include "store/store.h"

struct tree {
    struct writer writer;
    struct xf_node *root;
};

// Starts an empty tree for the thread with this record. False when the file is full.
bool tree_start(struct tree *tree, xf_id thread);

// Finds or adds a child. A new one has value_count values, all zero. NULL when the file is full.
struct xf_node *tree_child(struct tree *tree, struct xf_node *parent, enum xf_kind kind, uint64_t key, uint64_t detail,
                           unsigned value_count);

struct xf_node *tree_find(struct xf_node *parent, enum xf_kind kind, uint64_t key, uint64_t detail);

// NULL for a root, and for a damaged node.
const struct xf_node *tree_parent(const struct xf_node *node);
