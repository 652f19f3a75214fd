#include "wrap/trampoline.h"

#include "base/text.h"
#include "callpath/call.h"
#include "store/metadata.h"
#include "thread/thread.h"
#include "wrap/shmem.h"
#include "wrap/trampoline_arguments.h"

// In trampoline.S, which calls the last two functions here.
extern char trampoline_entries[] __attribute__((visibility("hidden")));

static struct trampoline {
    void *target;
    struct wrapped wrapped;
    bool may_block; // so samples cannot stand in for its clock
    struct shmem_call shmem;
} * trampolines;
static unsigned trampoline_count;

bool trampoline_is_fragile[MAX_TRAMPOLINES]; // it must save vector registers

void *trampoline_to(void *target, const struct import *import, const char *group, bool may_block) {
    const char *name = import->name;
    unsigned index = 0;
    // memcpy and memmove may be one function.
    while (index < trampoline_count &&
           !(trampolines[index].target == target && text_equal(trampolines[index].wrapped.name, name)))
        index++;
    if (index == trampoline_count) {
        static struct space table;
        if (!space_grow(&table, (index + 1) * sizeof *trampolines, MAX_TRAMPOLINES * sizeof *trampolines))
            return NULL;
        trampolines = (struct trampoline *)table.start;
        // The caller's own copy of the name goes when the caller is closed.
        xf_id label = metadata_add_text(XF_TEXT_LABEL, name);
        if (!label)
            return NULL;
        const struct xf_text *kept = store_at(label);
        struct shmem_call shmem = text_equal(group, "SHMEM") ? shmem_describe(name) : (struct shmem_call){0};
        struct wrapped wrapped = {.name = kept->text, .group = shmem.is_wait ? "SHMEM_SYNC" : group};
        if (import->has_fragile_vectors)
            trampoline_is_fragile[index] = true;
        trampolines[trampoline_count++] = (struct trampoline){target, wrapped, may_block || shmem.may_block, shmem};
    }
    return trampoline_entries + index * TRAMPOLINE_SIZE;
}

struct passage {
    void *target;
    bool is_recorded;
};

// The copy of a shallow caller's arguments reaches past the top of the stack. Asking the kernel about that
// takes as long as fifty calls of sin, so the answer is kept.
static bool can_copy_arguments(struct stack_range stack, uintptr_t cfa) {
    static THREAD_LOCAL uintptr_t readable_end;
    uintptr_t end = cfa + COPIED_ARGUMENT_BYTES;
    bool is_on_stack = cfa >= stack.low && cfa <= stack.high;
    if (is_on_stack && (end <= stack.high || end <= readable_end))
        return true;
    if (!is_readable(end))
        return false;
    if (is_on_stack)
        readable_end = end;
    return true;
}

// What a call keeps in the trampoline's frame.
struct visit {
    struct call call;
    struct xf_node *part; // of a collective, for the PEs that meet in it
    int64_t ticks_before;
};

struct passage trampoline_begin(unsigned index, char *cfa, struct visit *visit) {
    const struct thread *thread = current_thread;
    struct trampoline *trampoline = &trampolines[index];
    bool is_mapped = thread && can_copy_arguments(thread->stack, (uintptr_t)cfa);
    struct call call = is_mapped ? pat_call_enter(&trampoline->wrapped, cfa) : (struct call){0};
    *visit = (struct visit){call, NULL, 0};
    if (call.node && trampoline->shmem.element_size) {
        uintptr_t arguments[SHMEM_ARGUMENTS];
        trampoline_arguments((const uintptr_t *)cfa, arguments, SHMEM_ARGUMENTS);
        *visit =
            (struct visit){call, shmem_record(&trampoline->shmem, call.node, arguments), call.node->values[XF_TICKS]};
    }
    if (trampoline->may_block)
        call_start_clock(call);
    else
        call_start_frequent_clock(call, FREQUENT_LIBRARY);
    return (struct passage){trampoline->target, call.node != NULL};
}

void trampoline_end(const struct visit *visit) {
    call_stop_clock(visit->call);
    if (visit->part) {
        visit->part->values[XF_CALLS]++;
        visit->part->values[XF_TICKS] += visit->call.node->values[XF_TICKS] - visit->ticks_before;
    }
    call_leave(visit->call);
}
