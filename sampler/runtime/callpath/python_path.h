// Python's frames in a tree.
#pragma once

#include "store/tree.h"
#include "unwind/python.h"

// Finds a frame's node, or adds it with the record of its code. NULL when the file is full.
struct xf_node *python_child(struct tree *tree, struct xf_node *parent, const struct python_frame *frame, bool may_add);
