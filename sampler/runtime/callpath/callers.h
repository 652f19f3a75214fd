// What the rest of the runtime asks of a thread's wrapped calls.
#pragma once

#include "callpath/call.h"
#include "thread/thread.h"

// Fills in the labels of a wrapped function, the first time. False when the file is full.
bool wrapped_label(struct wrapped *wrapped);

// Finds or adds a node with no values below the callers of the wrapper with this CFA, even inside a wrapped call.
// With a kind of 0, the node of those callers themselves.
struct xf_node *call_site(struct thread *thread, uintptr_t cfa, enum xf_kind kind, uint64_t key, uint64_t detail);

// The node of the wrapped call that a frame lies inside, or NULL.
const struct xf_node *call_around(const struct thread *thread, uintptr_t frame);

// The node of the wrapped call that the wrapper with this CFA makes or lies inside, or else that of its callers.
// NULL inside a call that is hidden.
const struct xf_node *call_place(struct thread *thread, uintptr_t cfa);

// Whether a frame lies inside a wrapper that was entered with this CFA and return address, and has not been left.
bool frame_is_inside(const struct thread *thread, uintptr_t frame, uintptr_t cfa, uintptr_t return_address);

// On some CPUs that may hold of a wrapper that a jump has left. These two tell so, from a later wrapper's CFA and from
// a sample's stack.
bool wrapper_has_gone(const struct thread *thread, uintptr_t cfa, uintptr_t guard);
bool stack_lacks_wrapper(const struct thread *thread, const struct unwinder *unwinder, uintptr_t guard);

// Leaves out the wrapped calls that the frame with this CFA makes for Pat's own sake. If true, callers_show ends that.
bool callers_hide(void *cfa);
void callers_show(void);

// Has each stack unwound again at its next call. Any thread may ask for that.
static inline void callers_forget_stacks(struct callers *callers) {
    for (unsigned set = __atomic_load_n(&callers->set_count, __ATOMIC_ACQUIRE); callers->known && set-- > 0;)
        for (unsigned way = 0; way < KNOWN_WAYS; way++)
            callers->known[set][way].cfa = 0;
}

// In a forked child: the nodes are the parent's.
void callers_forget(struct callers *callers);

// Stops the clock of a call that the thread left by an exception, a longjmp or its own end.
void callers_abandon(struct callers *callers);

// Takes note of samples that found the thread with this stack pointer.
void callers_sample(struct thread *thread, const struct unwinder *unwinder, uintptr_t stack_pointer, uint64_t samples);
