// A signal may find the interpreter halfway through linking a frame, with a pointer that is stale or was never set. And
// as Python ends, its first thread frees the frames of those that still run. So nothing is trusted: the kernel is asked
// about each page before it is read, a read that faults all the same gives 0, and a chain counts only if all its
// objects have their types and it fits the native stack. Where the innermost link does not, the next one is tried.
//
// One call of _PyEval_EvalFrameDefault runs many Python frames from 3.11 on. It is found by the address of a variable
// of its own that the chain leads to. Before that there is no such variable, but it runs just one.
#include "objects.h"
#include "unwind/unwind.h"

static uintptr_t (*thread_state)(void);
static int (*is_finalizing)(void);

enum { FRAME_SIZE = 80, OLD_FRAME_SIZE = 112, LONGEST_CHAIN = 2 * MAX_PYTHON_FRAMES };

// A place in a thread's chain of frames.
struct link {
    uintptr_t frame;
    uintptr_t cframe; // 0 in a version that has none
};

static uintptr_t field_of(struct readable_pages *pages, uintptr_t object, unsigned offset) {
    return object && can_read(pages, object + offset, sizeof object) ? load(object + offset) : 0;
}

static struct link link_at(struct readable_pages *pages, uintptr_t cframe) {
    return (struct link){field_of(pages, cframe, layout.cframe_top), cframe};
}

static struct link innermost_link(struct readable_pages *pages) {
    uintptr_t top = field_of(pages, is_finalizing() ? 0 : thread_state(), layout.top);
    return layout.cframe_outer ? link_at(pages, top) : (struct link){top, 0};
}

static inline bool is_frame(struct readable_pages *pages, uintptr_t frame) {
    return can_read(pages, frame, layout.linking == COUNTED ? OLD_FRAME_SIZE : FRAME_SIZE);
}

static inline bool is_marker(uintptr_t frame) {
    return layout.linking == MARKED &&
           (uint8_t)(load(frame + layout.owner / 8 * 8) >> layout.owner % 8 * 8) >= PYTHON_MARKER_OWNER;
}

// Fills in the code and the offset.
static inline bool locate(struct readable_pages *pages, uintptr_t frame, struct python_frame *found) {
    const uintptr_t tag_bits = 3, unit = 2;
    uintptr_t code = found->code = load(frame + layout.code) & ~tag_bits;
    if (!is_object(pages, code, layout.code_size, code_type))
        return false;
    uintptr_t instruction = load(frame + layout.instruction);
    intptr_t offset = layout.minor == 9    ? (int32_t)instruction
                      : layout.minor == 10 ? (int32_t)instruction * (intptr_t)unit
                                           : (intptr_t)(instruction - code - layout.code_size);
    found->offset = offset < 0 ? 0 : (uint32_t)offset; // a frame that has not begun is one instruction before its code
    return offset >= -(intptr_t)unit &&
           (layout.linking == COUNTED || found->offset <= unit * load(code + PYTHON_LENGTH));
}

// The function has a cold part, which no symbol need name. But an instruction that has called the one calls the other.
static bool is_evaluator(const struct unwinder *unwinder, unsigned index) {
    static xf_code known_callers[512];
    bool is_hot_part = unwinder->frames[index].code - program.evaluator < program.evaluator_size;
    if (index + 1 == unwinder->frame_count)
        return is_hot_part;
    xf_code caller = unwinder->frames[index + 1].code;
    xf_code *known = &known_callers[mix(0, caller) % COUNT_OF(known_callers)];
    if (is_hot_part)
        __atomic_store_n(known, caller, __ATOMIC_RELAXED);
    return is_hot_part || __atomic_load_n(known, __ATOMIC_RELAXED) == caller;
}

// These two search from an index on, and return the count of frames if there is none.
static unsigned next_evaluator(const struct unwinder *unwinder, unsigned index) {
    while (index < unwinder->frame_count && !is_evaluator(unwinder, index))
        index++;
    return index < unwinder->frame_count ? index : unwinder->frame_count;
}

static unsigned next_holder(const struct unwinder *unwinder, unsigned index, uintptr_t variable) {
    const uintptr_t largest_evaluator = 64 << 10; // where the innermost frame ends is not kept
    const struct frame *frames = unwinder->frames;
    for (; index < unwinder->frame_count; index++)
        if (variable < frames[index].cfa &&
            variable >= (index ? frames[index - 1].cfa : frames[0].cfa - largest_evaluator))
            return index;
    return unwinder->frame_count;
}

// The innermost evaluator has no frame yet as it begins, and none any more as it ends.
static void place_by_count(struct unwinder *unwinder) {
    struct python_stack *stack = &unwinder->python;
    unsigned evaluators = 0;
    for (unsigned i = 0; i < unwinder->frame_count; i++)
        evaluators += is_evaluator(unwinder, i);
    bool has_spare = !unwinder->cut && !stack->cut && evaluators == stack->count + 1;
    for (unsigned i = 0, next = has_spare ? next_evaluator(unwinder, 0) + 1 : 0; i < stack->count; i++)
        next = (stack->frames[i].host = next_evaluator(unwinder, next)) + 1;
}

// In a recursion, most frames have the code of one shortly before.
static uint64_t key_of(struct readable_pages *pages, const struct python_stack *stack, uintptr_t code) {
    enum { REACH = 16 };
    for (unsigned i = stack->count; i-- > 0 && stack->count - i <= REACH;)
        if (stack->frames[i].code == code)
            return stack->frames[i].key;
    return code_key(pages, code);
}

// Returns the variable of a native frame, if this is the last frame that it runs.
static uintptr_t step_outwards(struct readable_pages *pages, struct link *link) {
    struct link inner = *link;
    link->frame = load(inner.frame + layout.caller);
    if (layout.linking != CFRAME)
        return is_marker(inner.frame) ? inner.frame : 0;
    struct link outer = link_at(pages, field_of(pages, inner.cframe, layout.cframe_outer));
    if (link->frame != outer.frame)
        return 0;
    *link = outer;
    return inner.cframe;
}

static bool follow(struct readable_pages *pages, struct link link, struct unwinder *unwinder, unsigned most) {
    struct python_stack *stack = &unwinder->python;
    stack->count = stack->cut = 0;
    unsigned placed = 0, next_host = 0;
    for (unsigned steps = 0; link.frame; steps++) {
        if (steps > LONGEST_CHAIN || !is_frame(pages, link.frame) || load(link.frame + layout.caller) == link.frame)
            return false;
        if (!is_marker(link.frame)) {
            if (stack->count == most) {
                stack->cut = most == MAX_PYTHON_FRAMES ? XF_CUT_TOO_DEEP : XF_CUT_BY_REQUEST;
                break;
            }
            struct python_frame *frame = &stack->frames[stack->count];
            if (!locate(pages, link.frame, frame))
                return false;
            frame->key = key_of(pages, stack, frame->code);
            stack->count++;
        }
        uintptr_t variable = step_outwards(pages, &link);
        if (!variable)
            continue;
        unsigned host = next_holder(unwinder, next_host, variable);
        // A stack that was cut, or is that of an extension's coroutine, lacks the outer evaluators.
        if (host == unwinder->frame_count && next_evaluator(unwinder, next_host) < host)
            return false;
        for (next_host = host + 1; placed < stack->count; placed++)
            stack->frames[placed].host = host;
    }
    if (layout.linking == COUNTED) {
        place_by_count(unwinder);
        return true;
    }
    if (placed < stack->count && !stack->cut)
        return false;
    for (unsigned host = next_evaluator(unwinder, next_host); placed < stack->count; placed++)
        stack->frames[placed].host = host;
    return true;
}

static bool read_frames(struct unwinder *unwinder, unsigned most, struct readable_pages *pages) {
    struct readable_pages fresh;
    if (!pages)
        pages_forget(pages = &fresh);
    struct link top = innermost_link(pages);
    // A _PyCFrame that is not yet filled in may hold a zero.
    if ((top.frame || !top.cframe) && follow(pages, top, unwinder, most))
        return true;
    struct link caller = {field_of(pages, top.frame, layout.caller), top.cframe};
    struct link outer = link_at(pages, field_of(pages, top.cframe, layout.cframe_outer));
    if ((caller.frame && follow(pages, caller, unwinder, most)) ||
        (outer.frame && follow(pages, outer, unwinder, most)))
        return true;
    unwinder->python.count = unwinder->python.cut = 0;
    return !top.frame;
}

// This runs at every wrapped call, where the frames are whole but in a signal handler.
static uint64_t digest_frames(struct readable_pages *pages) {
    uint64_t digest = 0;
    uintptr_t frame = innermost_link(pages).frame;
    for (unsigned steps = 0; steps < LONGEST_CHAIN && is_frame(pages, frame); steps++) {
        struct python_frame found;
        if (!is_marker(frame) && locate(pages, frame, &found))
            digest = mix(digest + found.offset, code_mark(found.code)) | 1;
        frame = load(frame + layout.caller);
    }
    return digest;
}

EXPORT const struct python_reader *pat_python_start(const struct python_program *found) {
    static const struct layout layouts[] = {
#define PYTHON(minor, linking, a, b, c, d, e, f, g, h, i, j, k, l, m, n, ...)                                          \
    {minor, linking, a, b, c, d, e, f, g, h, i, j, k, l, m, n},
#include "tables/python.def"
    };
    static const struct python_reader reader = {read_frames, digest_frames, code_describe, load_survive_fault};
    program = *found;
    layout = (struct layout){0};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == program.minor)
            layout = layouts[i];
    thread_state = program.find("PyGILState_GetThisThreadState");
    is_finalizing = program.find("Py_IsFinalizing") ?: program.find("_Py_IsFinalizing");
    code_type = (uintptr_t)program.find("PyCode_Type");
    string_type = (uintptr_t)program.find("PyUnicode_Type");
    bytes_type = (uintptr_t)program.find("PyBytes_Type");
    // In a build with no GIL, or one that lists its objects, each has a longer head, and so all else has moved.
    bool is_known = layout.minor && thread_state && is_finalizing && code_type && string_type && bytes_type &&
                    load(code_type + PYTHON_TYPE_SIZE) == layout.code_size;
    return is_known ? &reader : NULL;
}
