// Programs often begin a region in one function and end it in another, such as timer_start and
// timer_stop. So unlike a call, a region does not end with its frame. In a sample it belongs to the
// innermost frame that has not returned since, which is where that stack parts from the one that began
// it. On the shadow stack it belongs to the innermost open call, and moves out when that returns.
#include "trace/trace_parts.h"

#include "base/own_stack.h"
#include "base/text.h"
#include "callpath/callers.h"
#include "store/message.h"
#include "store/metadata.h"
#include "trace/region.h"

enum { MAX_LABELS = 4096, LABEL_SLOTS = 2 * MAX_LABELS, LONGEST_LABEL = 255 };

static struct known_label {
    uint64_t hash;
    xf_id label;
} * labels; // LABEL_SLOTS of them, from the first region on
static unsigned label_count;
static xf_id other_label;
struct lock regions_lock;

struct complaint {
    const char *pattern;
    va_list arguments;
};

static void print_complaint(void *argument) {
    struct complaint *complaint = argument;
    char text[3 * LONGEST_LABEL];
    format_list(text, sizeof text, complaint->pattern, complaint->arguments);
    warn_from_first_rank(text);
}

__attribute__((format(printf, 1, 2))) static void complain(const char *pattern, ...) {
    static bool has_complained;
    if (__atomic_test_and_set(&has_complained, __ATOMIC_RELAXED))
        return;
    struct complaint complaint = {.pattern = pattern};
    va_start(complaint.arguments, pattern);
    on_own_stack(print_complaint, &complaint);
    va_end(complaint.arguments);
}

static const char *name_of(const struct region *region) {
    return region->label ? ((const struct xf_text *)store_at(region->label))->text : "#";
}

struct label {
    const char *text;
    int length;
};

// Fortran pads its strings with blanks.
static struct label trimmed(const char *text, size_t length) {
    length = length < LONGEST_LABEL ? length : LONGEST_LABEL;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return (struct label){text ?: "", (int)length};
}

static uint64_t hash_of(struct label label) {
    uint64_t hash = 0xcbf29ce484222325;
    for (int i = 0; i < label.length; i++)
        hash = (hash ^ (unsigned char)label.text[i]) * 0x100000001b3;
    return hash;
}

static struct known_label *slot_of(uint64_t hash) {
    for (uint64_t slot = hash >> 32;; slot++) {
        uint64_t known = __atomic_load_n(&labels[slot % LABEL_SLOTS].hash, __ATOMIC_ACQUIRE);
        if (!known || known == hash)
            return &labels[slot % LABEL_SLOTS];
    }
}

static xf_id add_label(uint64_t hash, const struct region *region, struct label label) {
    char name[LONGEST_LABEL + 16];
    if (region->is_pushed)
        FORMAT(name, "#%.*s", label.length, label.text);
    else
        FORMAT(name, "#%d%s%.*s", (int)region->key, label.length ? "." : "", label.length, label.text);
    lock_take(&regions_lock);
    struct known_label *known = slot_of(hash);
    if (!known->hash && label_count < MAX_LABELS && (known->label = metadata_add_text(XF_TEXT_LABEL, name))) {
        label_count++;
        __atomic_store_n(&known->hash, hash, __ATOMIC_RELEASE);
    }
    xf_id result = known->label ?: other_label ?: (other_label = metadata_add_text(XF_TEXT_LABEL, "#(other regions)"));
    lock_release(&regions_lock);
    return result;
}

static xf_id label_of(const struct region *region, struct label label) {
    static struct space table;
    if (!labels && !space_grow(&table, LABEL_SLOTS * sizeof *labels, LABEL_SLOTS * sizeof *labels))
        return 0;
    if (!labels)
        __atomic_store_n(&labels, (struct known_label *)table.start, __ATOMIC_RELEASE);
    uint64_t hash = mix(mix(1, region->key), region->is_pushed ? 0 : hash_of(label)) | 1;
    const struct known_label *known = slot_of(hash);
    return __atomic_load_n(&known->hash, __ATOMIC_ACQUIRE) == hash ? known->label
                                                                   : other_label ?: add_label(hash, region, label);
}

// It sets a range's key apart from the API's ids.
#define RANGE ((uint64_t)1 << 63)

static bool is_range(const struct region *region) {
    return !region->is_pushed && region->key & RANGE;
}

static void open_region(struct thread *thread, struct region region, uintptr_t cfa) {
    struct regions *regions = &thread->regions;
    region.cfa = cfa;
    region.site = call_site(thread, cfa, 0, 0, 0);
    regions->open[regions->depth] = region;
    keep_order();
    regions->depth++;
    open_regions(thread);
}

static bool begin(struct region region, struct label label) {
    struct thread *thread = current_thread;
    if (!thread)
        return true;
    struct regions *regions = &thread->regions;
    if (regions->depth == MAX_OPEN_REGIONS) {
        complain("%u regions are open, the innermost %s, so those inside it are ignored; is %s missing?",
                 regions->depth, name_of(&regions->open[regions->depth - 1]),
                 is_range(&region) ? "a range's end" : "a PAT_region_end");
        regions->excess++;
        return false;
    }
    if (!trace_take_guard(thread, region.cfa))
        return false;
    close_calls_below(thread, region.cfa);
    struct region named = is_range(&region) ? (struct region){.key = hash_of(label), .is_pushed = true} : region;
    region.label = label_of(&named, label);
    open_region(thread, region, region.cfa);
    if (regions->timed == regions->depth)
        thread->trace.top->node->values[XF_CALLS] += window_is_open();
    else
        store_count_loss(trace_depth(&thread->trace) == MAX_OPEN_CALLS ? XF_LOSS_TOO_DEEP : XF_LOSS_NO_SPACE);
    trace_drop_guard(thread);
    return true;
}

bool region_begin(int id, const char *label, size_t length, void *frame) {
    return begin((struct region){.key = (unsigned)id, .cfa = (uintptr_t)frame}, trimmed(label, length));
}

bool region_push(const char *text, size_t length, void *frame) {
    struct label label = trimmed(text, length);
    return begin((struct region){.key = hash_of(label), .is_pushed = true, .cfa = (uintptr_t)frame}, label);
}

void pat_range_begin(const void *owner, uint64_t id, const char *text, void *frame) {
    struct region range = {.key = mix(mix(1, (uintptr_t)owner), id) | RANGE, .cfa = (uintptr_t)frame};
    begin(range, trimmed(text, text_length(text)));
}

// Ends one region. Those inside it go on, below the ones around it; but of the API's, a mismatch ends those too.
static bool close_region(struct thread *thread, unsigned index, uintptr_t cfa) {
    struct regions *regions = &thread->regions;
    const struct region ended = regions->open[index];
    unsigned depth = regions->depth;
    bool is_nested = true;
    close_regions(thread, index);
    for (const struct region *inner = &regions->open[index + 1]; inner < &regions->open[depth]; inner++) {
        if (is_range(&ended) || is_range(inner)) {
            open_region(thread, *inner, cfa);
        } else if (is_nested) {
            complain("region %s was ended while %s was open inside it, so both were ended; regions must nest",
                     name_of(&ended), name_of(&regions->open[depth - 1]));
            is_nested = false;
        }
    }
    return is_nested;
}

enum outcome { ENDED, ENDED_WITH_OTHERS, NOT_OPEN };

static enum outcome end(bool is_pushed, bool is_any, uint64_t key, uintptr_t cfa) {
    struct thread *thread = current_thread;
    if (!thread)
        return ENDED;
    struct regions *regions = &thread->regions;
    if (regions->excess) {
        regions->excess--;
        return ENDED;
    }
    unsigned depth = regions->depth;
    while (depth > 0 &&
           !(regions->open[depth - 1].is_pushed == is_pushed && (is_any || regions->open[depth - 1].key == key)))
        depth--;
    if (depth == 0 || !trace_take_guard(thread, cfa))
        return NOT_OPEN;
    close_calls_below(thread, cfa);
    bool is_nested = close_region(thread, depth - 1, cfa);
    trace_drop_guard(thread);
    return is_nested ? ENDED : ENDED_WITH_OTHERS;
}

void pat_range_end(const void *owner, uint64_t id, void *frame) {
    end(false, false, mix(mix(1, (uintptr_t)owner), id) | RANGE, (uintptr_t)frame);
}

bool region_end(int id, void *frame) {
    enum outcome outcome = end(false, false, (unsigned)id, (uintptr_t)frame);
    if (outcome == NOT_OPEN)
        complain("PAT_region_end(%d) is ignored, since its thread has no such region open", id);
    return outcome == ENDED;
}

bool region_pop(const char *text, size_t length, void *frame) {
    struct label label = trimmed(text, length);
    enum outcome outcome = end(true, label.length == 0, hash_of(label), (uintptr_t)frame);
    if (outcome == NOT_OPEN)
        complain("PAT_region_pop(\"%.*s\") is ignored, since its thread has no such region open", label.length,
                 label.text);
    return outcome == ENDED;
}

void regions_check_closed(const struct thread *thread) {
    // A forked child may well leave from inside its parent's regions.
    for (unsigned i = thread && process_is_first() ? thread->regions.depth : 0; i-- > 0;)
        if (!is_range(&thread->regions.open[i]))
            complain("region %s was never ended, so it lasts until its thread's end",
                     name_of(&thread->regions.open[i]));
}
