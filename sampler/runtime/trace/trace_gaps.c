// Between a timed call and the open call around it there may be a gap: frames that are not traced, or not timed.
// Its calls belong to a call path only if the gap is known, and unwinding at every call would cost too much. But a
// gap is the same as before if the call's frame is, and the return addresses above it are where they were. So each
// gap is unwound once, and after that recognised with one load for each frame. Most calls have none, and for those
// the return address tells all. All of Python's lines have the same return addresses, so a gap that holds Python frames
// is known by a digest of those too, and is never left to the probes' cache.
#include "trace/trace_parts.h"

#include <string.h>

#include "base/own_stack.h"
#include "callpath/path.h"
#include "job/settings.h"

enum {
    BUCKETS = 1024,
    MOST_BYTES = 16 << 20,
    MOST_ALIKE = 256,        // gaps that only their checks tell apart
    SHORT_GAP = 64,          // frames
    DEAREST_TICKS = 1 << 16, // an unwinding that took longer was interrupted
};

// Marks a key whose site has such a digest mixed in.
#define THROUGH_PYTHON ((uint64_t)1 << 63)

// Neither ever matches a call.
static const struct gap in_open_frame = {0};
static const struct gap unknown = {.frame = 1, .caller = 1, .detail = XF_CALLERS};

// The slots of a gap that has changed may lie anywhere in the present frames.
__attribute__((no_sanitize_address)) bool gap_matches(const struct gap *gap, uintptr_t frame, uintptr_t caller) {
    if (gap->caller != caller || (gap->frame && gap->frame != frame))
        return false;
    for (const struct gap_check *check = gap->checks; gap->frame && check->slot; check++)
        if (strip_signature(*check->slot) - check->least > check->spread)
            return false;
    return true;
}

bool gap_can_read(const struct thread *thread, uintptr_t slot) {
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    bool is_above_here =
        slot >= here && range_holds(thread->stack, here) && range_holds(thread->stack, slot + sizeof slot);
    return is_above_here || slot / MEMORY_PAGE == here / MEMORY_PAGE || is_readable(slot);
}

static unsigned count_checks(const struct gap *gap) {
    unsigned count = 0;
    while (gap->stack && gap->checks[count].slot)
        count++;
    return count;
}

bool gap_is_short(const struct gap *gap) {
    return count_checks(gap) <= SHORT_GAP && !(gap->site & THROUGH_PYTHON);
}

void gaps_follow_stack(struct thread *thread) {
    struct gaps *gaps = &thread->trace.gaps;
    if (gaps->used && gaps->stack_top != thread->stack.high) {
        memset(thread->trace.cache, 0, sizeof thread->trace.cache);
        memset(gaps->space.start, 0, gaps->used);
        gaps->used = 0;
        gaps->is_full = false;
    }
    gaps->stack_top = thread->stack.high;
}

// Makes room for the buckets, and for a gap with so many checks.
static struct gap *reserve(struct gaps *gaps, unsigned check_count) {
    size_t start = gaps->used ?: BUCKETS * sizeof(struct gap *);
    size_t size = start + sizeof(struct gap) + (check_count + 1) * sizeof(struct gap_check);
    gaps->is_full = size > gaps->space.size &&
                    ((gaps->used && space_is_scarce()) || !space_grow(&gaps->space, size + size / 4, MOST_BYTES));
    if (gaps->is_full)
        return NULL;
    gaps->used = start;
    return (struct gap *)(gaps->space.start + start);
}

static struct gap **bucket_of(const struct gaps *gaps, const struct gap *key) {
    uint64_t hash = mix(mix(mix(key->caller, key->frame), (uintptr_t)key->parent), key->site);
    return (struct gap **)gaps->space.start + hash % BUCKETS;
}

static const struct gap *commit(struct gaps *gaps, struct gap *gap, unsigned check_count) {
    gap->checks[check_count].slot = NULL;
    gaps->used += sizeof *gap + (check_count + 1) * sizeof *gap->checks;
    struct gap **bucket = bucket_of(gaps, gap);
    gap->next = *bucket;
    return *bucket = gap;
}

static const struct gap *add_unchecked(struct gaps *gaps, const struct gap *key, uint64_t detail) {
    struct gap *gap = reserve(gaps, 0);
    if (!gap)
        return &unknown;
    *gap = *key;
    gap->detail = detail;
    return commit(gaps, gap, 0);
}

// Where none matches, alike is how many have the key.
static const struct gap *look_up(const struct gaps *gaps, const struct gap *key, uintptr_t frame, unsigned *alike) {
    for (const struct gap *gap = gaps->used ? *bucket_of(gaps, key) : NULL; gap; gap = gap->next)
        if (gap->caller == key->caller && gap->frame == key->frame && gap->parent == key->parent &&
            gap->site == key->site) {
            if (gap_matches(gap, frame, key->caller))
                return gap;
            ++*alike;
        }
    return NULL;
}

static struct extent function_around(uintptr_t return_address) {
    const struct module *module = module_at(return_address - 1);
    return module && module->unwind_index && module_is_stable(module)
               ? cfi_find_extent(module->unwind_index, return_address - 1)
               : (struct extent){0};
}

static bool is_repeated(const struct gap_check *checks, unsigned count, unsigned index) {
    unsigned from = index > RECURSION_REACH ? index - RECURSION_REACH : 0;
    for (unsigned i = from; i < count && i <= index + RECURSION_REACH; i++)
        if (i != index && checks[i].least == checks[index].least)
            return true;
    return false;
}

// A function that recurs may have called from any of its lines. Returns a digest of what the checks demand.
static uint64_t fill_ranges(struct gap_check *checks, unsigned count, bool is_recursive) {
    for (unsigned i = 0; i < count; i++) {
        uintptr_t caller = strip_signature(*checks[i].slot);
        struct extent function = function_around(caller);
        checks[i].least = function.size ? function.start + 1 : caller;
        checks[i].spread = function.size ? function.size - 1 : 0;
    }
    uint64_t recurs[MAX_FRAMES / 64] = {0}, digest = count;
    for (unsigned i = 0; i < count; i++)
        recurs[i / 64] |= (uint64_t)(is_recursive || is_repeated(checks, count, i)) << i % 64;
    for (unsigned i = 0; i < count; i++) {
        if (!(recurs[i / 64] >> i % 64 & 1))
            checks[i] = (struct gap_check){checks[i].slot, strip_signature(*checks[i].slot), 0};
        digest = mix(digest, checks[i].least);
    }
    return digest | XF_CALLERS | 1;
}

struct lesson {
    struct thread *thread;
    const struct gap *by_caller; // the keys under which what is learnt is kept
    const struct gap *by_frame;
    bool is_caller_known;
    bool is_recursive;
    const struct gap *gap;
    uint64_t python_site;
};

static bool holds_python(const struct unwinder *unwinder, unsigned first, unsigned last) {
    for (unsigned i = 0; i < unwinder->python.count; i++)
        if (unwinder->python.frames[i].host >= first && unwinder->python.frames[i].host <= last)
            return true;
    return false;
}

static const struct gap *learn_from(const struct lesson *lesson, const struct unwinder *unwinder) {
    struct thread *thread = lesson->thread;
    struct gaps *gaps = &thread->trace.gaps;
    const struct frame *frames = unwinder->frames;
    uintptr_t frame = lesson->by_frame->frame, open_frame = thread->trace.top->stack;
    unsigned own = 0;
    while (own < unwinder->frame_count && frames[own].cfa <= frame)
        own++;
    if (lesson->by_caller && !lesson->is_caller_known) {
        bool is_direct = own + 1 < unwinder->frame_count && frames[own + 1].cfa == open_frame + sizeof(uintptr_t);
        const struct gap *gap = add_unchecked(gaps, lesson->by_caller, is_direct ? 0 : XF_CALLERS);
        if (is_direct)
            return gap;
    }
    if (own == unwinder->frame_count)
        return &unknown;
    unsigned count = 0;
    for (uintptr_t below = frame; own + count + 1 < unwinder->frame_count; count++) {
        uintptr_t top = frames[own + count].cfa - sizeof(uintptr_t), slot = (uintptr_t)frames[own + count].return_slot;
        // Of a coroutine's stack, only the page of the frame is sure to be there at a later call.
        bool will_be_mapped = range_holds(thread->stack, slot) || slot / MEMORY_PAGE == frame / MEMORY_PAGE;
        if (!slot || top < below || !will_be_mapped || (open_frame >= frame && top >= open_frame))
            break;
        // The frame of a signal ends where the stack pointer was, which after an overflow is in the guard page.
        if (slot / MEMORY_PAGE != below / MEMORY_PAGE && !is_readable(slot))
            break;
        below = top;
    }
    struct gap *gap = reserve(gaps, count);
    if (!gap)
        return &unknown;
    *gap = *lesson->by_frame;
    for (unsigned i = 0; i < count; i++)
        gap->checks[i].slot = frames[own + i].return_slot;
    gap->detail = fill_ranges(gap->checks, count, lesson->is_recursive);
    if (lesson->python_site && holds_python(unwinder, own, own + count + 1)) {
        gap->site = lesson->python_site;
        gap->detail = mix(gap->detail, gap->site) | XF_CALLERS | 1;
    }
    gap->stack = path_insert(thread, &thread->calls, unwinder, own);
    return commit(gaps, gap, count);
}

static void learn(void *argument) {
    struct lesson *lesson = argument;
    struct unwinder *unwinder = unwinder_take();
    if (!unwinder)
        return;
    unwinder->calling = (unsigned)(lesson->by_frame->site >> XF_MODULE_SHIFT);
    unwind(unwinder, lesson->thread->trace.gaps.registers, lesson->thread->stack, MAX_FRAMES - 1);
    lesson->gap = learn_from(lesson, unwinder);
    unwinder_give_back(unwinder);
}

static __attribute__((noinline)) const struct gap *unwind_gap(struct lesson *lesson) {
    uint64_t start = ticks();
    registers_here(lesson->thread->trace.gaps.registers);
    on_own_stack(learn, lesson);
    uint64_t cost = ticks() - start;
    lesson->thread->trace.spent += (cost < DEAREST_TICKS ? cost : DEAREST_TICKS) * XF_COST_SCALE;
    return lesson->gap;
}

// A stack has the marker of the innermost open call alone, so each takes a turn at being that.
static void place_open_calls(void *argument) {
    struct lesson *lesson = argument;
    struct thread *thread = lesson->thread;
    struct trace_state *trace = &thread->trace;
    struct unwinder *unwinder = unwinder_take();
    if (!unwinder)
        return;
    unwind(unwinder, trace->gaps.registers, thread->stack, MAX_FRAMES - 1);
    struct open_call *innermost = trace->top;
    for (unsigned inner = 0; trace->top != &trace->base; trace->top--) {
        while (inner < unwinder->frame_count && unwinder->frames[inner].cfa <= trace->top->stack)
            inner++;
        if (trace->top->node->kind == XF_SITE && trace->top->node->detail & XF_CALLERS)
            path_insert(thread, &thread->calls, unwinder, inner);
    }
    trace->top = innermost;
    unwinder_give_back(unwinder);
}

void trace_place_inherited_calls(struct thread *thread) {
    if (!thread || !settings.tracing || trace_depth(&thread->trace) == 0)
        return;
    struct lesson lesson = {.thread = thread};
    registers_here(thread->trace.gaps.registers);
    on_own_stack_in_handler(place_open_calls, &lesson);
}

static __attribute__((noinline)) const struct gap *search(struct thread *thread, const struct xf_node *parent,
                                                          struct site site, uintptr_t frame, uintptr_t caller,
                                                          bool is_recursive) {
    struct trace_state *trace = &thread->trace;
    struct gaps *gaps = &trace->gaps;
    // Whether a return address lies in the open call's function is the same in all contexts.
    const struct gap by_caller = {.caller = caller, .site = parent->key};
    const struct gap by_frame = {caller, frame, parent, site.key, 0, NULL, NULL};
    struct lesson lesson = {thread, NULL, &by_frame, false, is_recursive, &unknown, 0};
    unsigned alike = 0;
    // Only a whole stack shows a region that was begun in the frame of an open loop.
    bool may_hold_region =
        thread->regions.depth > 0 && trace_depth(trace) > 0 && trace->top[-1].stack == trace->top->stack;
    if (parent->kind == XF_SITE && !may_hold_region) {
        const struct gap *gap = look_up(gaps, &by_caller, frame, &alike);
        if (gap && !gap->detail)
            return gap;
        lesson.by_caller = &by_caller;
        lesson.is_caller_known = gap != NULL;
    }
    const struct gap *gap = look_up(gaps, &by_frame, frame, &alike);
    uint64_t python = gap ? 0 : python_digest(&thread->callers.python_pages);
    if (python) {
        lesson.python_site = mix(site.key, python) | THROUGH_PYTHON;
        gap = look_up(gaps, &(struct gap){caller, frame, parent, lesson.python_site, 0, NULL, NULL}, frame, &alike);
        cost_of_search(trace, false);
    }
    for (unsigned i = gap ? (alike + count_checks(gap)) / SHORT_GAP : 0; i > 0; i--)
        cost_of_search(trace, false);
    if (gap || gaps->is_full)
        return gap ?: &unknown;
    return alike < MOST_ALIKE ? unwind_gap(&lesson) : add_unchecked(gaps, &by_frame, XF_CALLERS);
}

// The search has a large frame, which a loop on a small stack is spared.
const struct gap *gap_find(struct thread *thread, const struct xf_node *parent, struct site site, uintptr_t frame,
                           uintptr_t caller, bool is_recursive) {
    if (site.is_loop && thread->trace.top->stack == frame)
        return &in_open_frame;
    return site.is_loop && !caller ? &unknown : search(thread, parent, site, frame, caller, is_recursive);
}
