// No signal may wake a thread that sleeps, and the kernel tells only how much of its life a thread has run. The rest,
// its absence, is claimed piece by piece. A wrapped call that took long and slept claims as much as its length. A
// sample claims what is left, and the kernel's counts of switches say why: with no sleep, the thread waited for a core.
//
// The stack is found before the call, since a process that hangs there may be killed. A call that returns soon costs
// that look-up and two readings of the clock. No file is opened: conversion divides the wait for a core that followed
// each sleep, from the thread's total.
#include "callpath/wait.h"

#include <sys/stat.h>

#include "base/own_stack.h"
#include "callpath/callers.h"
#include "callpath/holder.h"
#include "callpath/log.h"
#include "callpath/spans.h"
#include "control/raw_file.h"
#include "control/usage.h"
#include "job/job.h"
#include "job/settings.h"
#include "store/backing.h"
#include "thread/thread_times.h"

enum {
    LEAST_NS = 200 * MICROSECOND, // less absence is left for a later sample
    LONG_NS = 10 * MILLISECOND,   // of a call, or of a sleep that no call explains
    LONGEST_FAULT_NS = 50 * MILLISECOND,
    CHILD_WORTH_A_FILE_NS = 100 * MILLISECOND,
    DESCRIPTORS_KEPT_APART = 64,
    FREQUENT_WAIT_TICKS = 256 * BRIEF_WAIT_TICKS, // the kernel is asked once about so much of frequent calls
};

bool waits_are_wanted;

struct new_node {
    struct thread *thread;
    enum xf_kind kind;
    uint64_t key, detail;
    struct xf_node *node;
};

static void add_node(void *argument) {
    struct new_node *new = argument;
    struct tree *tree = &new->thread->samples;
    unsigned value_count = new->kind == XF_WAIT ? XF_WAIT_VALUES : 1;
    new->node = tree_child(tree, tree->root, new->kind, new->key, new->detail, value_count);
}

// That tree is written only while signals wait, so a handler of the program's may come here too.
struct xf_node *wait_node(struct thread *thread, enum xf_kind kind, uint64_t key, uint64_t detail) {
    struct new_node new = {thread, kind, key, detail, tree_find(thread->samples.root, kind, key, detail)};
    if (!new.node && store_has_room(ROOM_FOR_FRAMES))
        on_own_stack(add_node, &new);
    return new.node;
}

static enum xf_cause cause_of_descriptor(int descriptor) {
    struct stat status = {0};
    SYSTEM(fstat, descriptor, &status);
    return S_ISSOCK(status.st_mode)                                                        ? XF_CAUSE_SOCKET
           : S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode) ? XF_CAUSE_FILE
                                                                                           : XF_CAUSE_PIPE;
}

static struct xf_node *node_at(struct thread *thread, const struct xf_node *place, xf_id routine, unsigned cause,
                               uintptr_t object) {
    unsigned descriptor = cause == CAUSE_OF_DESCRIPTOR ? (unsigned)object % DESCRIPTORS_KEPT_APART : 0;
    uint64_t detail = (uint64_t)routine << 32 | descriptor << 8 | cause;
    struct xf_node *node = thread->waits.recent;
    if (!node || node->key != store_id(place) || node->detail != detail)
        thread->waits.recent = node = wait_node(thread, XF_WAIT, store_id(place), detail);
    if (node && !node->values[XF_WAIT_CAUSE])
        node->values[XF_WAIT_CAUSE] = cause == CAUSE_OF_DESCRIPTOR ? cause_of_descriptor((int)object) : cause;
    return node;
}

static int64_t unclaimed_ns(const struct thread *thread) {
    return (int64_t)(thread->record->elapsed_ns - thread->record->cpu_ns) - thread->waits.claimed_ns;
}

static void claim(struct thread *thread, struct xf_node *node, int64_t most_ns, int64_t sleeps, int64_t preemptions) {
    int64_t ns = unclaimed_ns(thread) < most_ns ? unclaimed_ns(thread) : most_ns;
    if (!node || ns <= 0)
        return;
    struct waits *waits = &thread->waits;
    waits->claimed_ns += ns;
    waits->unplaced.sleeps -= sleeps;
    waits->unplaced.preemptions -= preemptions;
    node->values[XF_WAIT_NS] += ns;
    node->values[XF_WAIT_SLEEPS] += sleeps;
    node->values[XF_WAIT_PREEMPTIONS] += preemptions;
}

static void take_note(struct waits *waits, struct switches now) {
    waits->unplaced.sleeps += now.sleeps - waits->counted.sleeps;
    waits->unplaced.preemptions += now.preemptions - waits->counted.preemptions;
    waits->unplaced.major_faults += now.major_faults - waits->counted.major_faults;
    waits->counted = now;
}

static int64_t ns_of(int64_t duration_ticks) {
    unsigned __int128 product = (unsigned __int128)(duration_ticks > 0 ? duration_ticks : 0) * store->elapsed_ns;
    return (int64_t)(product / (store->last_ticks - store->start_ticks ?: 1));
}

// Divides what is left among the causes that the switches allow. Only a sample shows code that ran, and so only it
// takes faults and the wait for a core.
static void claim_rest(struct thread *thread, const struct xf_node *place, bool is_sample) {
    struct waits *waits = &thread->waits;
    struct switches *unplaced = &waits->unplaced;
    int64_t faults = unplaced->major_faults < unplaced->sleeps ? unplaced->major_faults : unplaced->sleeps;
    if (faults > 0 && !is_sample)
        return;
    if (faults > 0)
        claim(thread, node_at(thread, place, 0, XF_CAUSE_FAULT, 0), faults * LONGEST_FAULT_NS, faults,
              unplaced->preemptions);
    if (unplaced->sleeps > 0)
        claim(thread, waits->brief, ns_of((int64_t)waits->brief_ticks), unplaced->sleeps, 0);
    // Brief calls may explain every sleep, but not a long absence with no preemption.
    bool has_slept = unplaced->sleeps > 0 ||
                     ((waits->brief || faults > 0) && unplaced->preemptions <= 0 && unclaimed_ns(thread) > LONG_NS);
    if (unclaimed_ns(thread) > 0 && (has_slept || is_sample)) {
        enum xf_cause cause = has_slept ? XF_CAUSE_UNKNOWN : XF_CAUSE_CORE;
        claim(thread, node_at(thread, place, 0, cause, 0), INT64_MAX, unplaced->sleeps, unplaced->preemptions);
    }
    *unplaced = (struct switches){.preemptions = is_sample ? 0 : unplaced->preemptions};
    waits->brief_ticks = 0;
    waits->brief = NULL;
}

// Gives the open call the absence since its last claim, if it has slept.
static void claim_for_call(struct thread *thread, struct switches now, int64_t clock) {
    struct waits *waits = &thread->waits;
    int64_t sleeps = now.sleeps - waits->counted.sleeps;
    int64_t length_ns = ns_of(clock - waits->node->values[XF_WAIT_SINCE]);
    take_note(waits, now);
    if (sleeps <= 0)
        return;
    // Where much is left over, some of the sleeps may have come before the call.
    claim(thread, waits->node, length_ns, unclaimed_ns(thread) - length_ns > MILLISECOND ? 1 : sleeps, 0);
    waits->node->values[XF_WAIT_SINCE] = clock;
}

// A process that only waits takes no samples, which would do this.
static void keep_raw_file(void *thread) {
    if (pat_window.is_open)
        times_renew_waits(thread);
    bool is_worth_a_file = process_is_first() ? !job_is_too_short() : store->elapsed_ns > CHILD_WORTH_A_FILE_NS;
    if (is_worth_a_file && raw_file_attach())
        backing_maintain();
}

static void end_long_call(struct thread *thread, int64_t clock) {
    struct switches now = times_switches();
    if (now.sleeps == thread->waits.counted.sleeps || !times_renew(thread, usage_renew(), pat_window.is_open))
        return;
    claim_for_call(thread, now, clock);
    if (settings.logs_calls && !thread->callers.guard.is_logged)
        log_sample(thread, thread->waits.node, (uint64_t)ns_of(clock - thread->waits.began));
    xf_id place = (xf_id)thread->waits.node->key;
    if (thread->waits.unplaced.sleeps > 0 && unclaimed_ns(thread) > LONG_NS &&
        store_holds(place, sizeof(struct xf_node)))
        claim_rest(thread, store_at(place), false);
    if (ns_of(clock - thread->waits.began) > LONG_NS)
        on_own_stack(keep_raw_file, thread);
}

static void end_brief_call(struct waits *waits, uint64_t length, int64_t clock) {
    waits->brief_ticks += length;
    if ((unsigned __int128)(mix(waits->brief_ticks, (uint64_t)clock)) * waits->brief_ticks >> 64 < length)
        waits->brief = waits->node;
}

// A thread that does little else takes too few samples to place these.
static void claim_for_brief_calls(struct thread *thread) {
    struct waits *waits = &thread->waits;
    if (!times_renew(thread, usage_renew(), pat_window.is_open))
        return;
    take_note(waits, times_switches());
    if (waits->unplaced.sleeps > 0)
        claim(thread, waits->brief, ns_of((int64_t)waits->brief_ticks), waits->unplaced.sleeps, 0);
    waits->brief_ticks = 0;
    waits->brief = NULL;
}

static void end_call(struct thread *thread, bool is_frequent) {
    struct waits *waits = &thread->waits;
    waits->is_claiming = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (waits->lock)
        queue_leave(waits);
    if (waits->node && process_is_measured && store->ending == XF_UNFINISHED) {
        int64_t clock = window_clock();
        int64_t length = clock > waits->began ? clock - waits->began : 0;
        if (length >= (is_frequent ? FREQUENT_WAIT_TICKS : BRIEF_WAIT_TICKS))
            end_long_call(thread, clock);
        else
            end_brief_call(waits, (uint64_t)length, clock);
        if (is_frequent && waits->brief_ticks >= FREQUENT_WAIT_TICKS)
            claim_for_brief_calls(thread);
        if (thread->driver)
            spans_end_sleep(thread, clock, is_frequent ? 0 : (uint64_t)ns_of(length));
        if (waits->node->values[XF_WAIT_CAUSE] == XF_CAUSE_SLEEP && !thread->callers.guard.cfa)
            thread->callers.guard.slept += length;
        waits->node->values[XF_WAIT_TICKS] += length;
        waits->node->values[XF_WAIT_SINCE] = 0;
    }
    waits->node = NULL;
    waits->is_claiming = false;
    __atomic_store_n(&waits->cfa, 0, __ATOMIC_RELEASE);
}

void wait_end(void) {
    if (current_thread)
        end_call(current_thread, false);
}

void wait_end_frequent(void) {
    if (current_thread)
        end_call(current_thread, !settings.logs_calls);
}

void waits_abandon(struct thread *thread) {
    if (thread->waits.cfa)
        end_call(thread, false);
}

void waits_finish(struct thread *thread) {
    struct waits *waits = &thread->waits;
    waits_abandon(thread);
    if (!waits->last_sample || !waits_are_recorded() || !window_is_recording() ||
        !times_renew(thread, usage_renew(), true) || unclaimed_ns(thread) < LEAST_NS)
        return;
    take_note(waits, times_switches());
    claim_rest(thread, waits->last_sample, true);
}

static bool is_in_call(const struct thread *thread, uintptr_t frame) {
    return frame_is_inside(thread, frame, thread->waits.cfa, thread->waits.return_address);
}

// The first wait may be the last sign of life, and the file must tell the rate of the ticks and the CPU time so far.
static void add_label(void *routine) {
    wrapped_label(routine);
    if (store_is_own())
        times_renew(current_thread, usage_renew(), pat_window.is_open);
}

// A wait is followed in a pause too, since it may last beyond that.
bool wait_begin(struct wrapped *routine, unsigned cause, uintptr_t object, void *cfa) {
    struct thread *thread = current_thread;
    if (!thread || !waits_are_recorded() || store->control >= XF_STOPPED)
        return false;
    struct waits *waits = &thread->waits;
    if (waits->cfa && is_in_call(thread, (uintptr_t)cfa) &&
        (!HAS_LINK_REGISTER || !wrapper_has_gone(thread, (uintptr_t)cfa, waits->cfa)))
        return false;
    waits_abandon(thread);
    waits->return_address = ((const uintptr_t *)cfa)[-1];
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    waits->cfa = (uintptr_t)cfa;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    const struct xf_node *place = call_place(thread, (uintptr_t)cfa);
    if (!__atomic_load_n(&routine->name_label, __ATOMIC_ACQUIRE))
        on_own_stack(add_label, routine);
    struct xf_node *node = place ? node_at(thread, place, routine->name_label, cause, object) : NULL;
    if (!node)
        return true;
    node->values[XF_WAIT_GROUP] = routine->group_label;
    node->values[XF_WAIT_SINCE] = waits->began = window_clock();
    if (thread->driver)
        spans_begin_sleep(thread, waits->began, node);
    __atomic_store_n(&waits->node, node, __ATOMIC_RELEASE);
    if (object && cause != CAUSE_OF_DESCRIPTOR)
        queue_join(waits, (const void *)object);
    return true;
}

void wait_ended(struct wrapped *routine, enum xf_cause cause, int64_t began, const void *holder, void *cfa) {
    struct thread *thread = current_thread;
    if (!thread || !waits_are_recorded())
        return;
    struct waits *waits = &thread->waits;
    int64_t length = window_clock() - began;
    if (cause != XF_CAUSE_LOCK && (length < BRIEF_WAIT_TICKS || times_switches().sleeps == waits->counted.sleeps))
        return;
    if (!wait_begin(routine, cause, 0, cfa))
        return;
    if (waits->node) {
        waits->node->values[XF_WAIT_SINCE] = waits->began = began;
        if (holder)
            holder_name(thread, waits->node, holder, length);
    }
    end_call(thread, false);
}

void waits_sample(struct thread *thread, struct xf_node *node, uintptr_t stack_pointer) {
    struct waits *waits = &thread->waits;
    waits->last_sample = node;
    if (waits->cfa && !is_in_call(thread, stack_pointer))
        end_call(thread, false);
    if (!waits_are_recorded() || waits->is_claiming || unclaimed_ns(thread) < LEAST_NS)
        return;
    struct switches now = times_switches();
    if (waits->node)
        claim_for_call(thread, now, window_clock());
    else if (waits->claims_late && now.sleeps > waits->counted.sleeps && call_around(thread, stack_pointer))
        return;
    else
        take_note(waits, now);
    claim_rest(thread, node, true);
}
