// Putting an unwound stack into a tree.
#pragma once

#include "thread/thread.h"

// Returns the node for the stack that the unwinder holds, less its innermost `skipped` frames, with
// the thread's team and open calls in their places. Near the file's limit, a coarser one.
struct xf_node *path_insert(struct thread *thread, struct tree *tree, const struct unwinder *unwinder,
                            unsigned skipped);
