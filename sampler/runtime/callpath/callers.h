// A thread's part in recording wrapped calls.
#pragma once

#include "callpath/call.h"
#include "store/tree.h"
#include "unwind/unwind.h"

struct thread;

enum { CHECKED_FRAMES = 40, FIRST_KNOWN_SETS = 2, MOST_KNOWN_SETS = 64, KNOWN_WAYS = 4 };

// A stack that has been seen before, and the call made from it.
struct known_stack {
    uintptr_t cfa;
    const struct wrapped *wrapped;
    uint64_t situation;
    struct xf_node *node;
    unsigned frame_count;
    struct {
        const uintptr_t *slot;
        uintptr_t address;
    } returns[CHECKED_FRAMES];
};

// It starts as zeros.
struct callers {
    struct guard guard;
    uint64_t sampled_ticks; // the thread's CPU time, as far as samples tell
    struct tree tree;
    unsigned evictions;
    unsigned set_count;                      // a power of two, or 0 before the first call
    struct known_stack (*known)[KNOWN_WAYS]; // the start of space
    struct space space;
};

// Finds or adds a node with no values below the callers of the wrapper with this CFA, even inside a wrapped call.
struct xf_node *call_site_child(struct thread *thread, uintptr_t cfa, enum xf_kind kind, uint64_t key, uint64_t detail);

// The node of those callers themselves, or NULL.
struct xf_node *call_site(struct thread *thread, uintptr_t cfa);

// The node of the wrapped call that a frame lies inside, or NULL.
const struct xf_node *call_around(const struct thread *thread, uintptr_t frame);

// Leaves out the wrapped calls that the frame with this CFA makes for Pat's own sake. If true, callers_show ends that.
bool callers_hide(void *cfa);
void callers_show(void);

// In a forked child: the nodes are the parent's.
void callers_forget(struct callers *callers);

// Stops the clock of a call that the thread left by an exception, a longjmp or its own end.
void callers_abandon(struct callers *callers);

// Takes note of samples that found the thread with this stack pointer.
void callers_sample(struct thread *thread, const struct unwinder *unwinder, uintptr_t stack_pointer, uint64_t samples);
