// The log is written straight into the raw file's mapping, so a kill loses none of it. A thread takes a run of pages at
// a time, and lets go of the one before, so the log takes disk but hardly any memory.
//
// A signal handler may add entries between any two instructions here. So one word holds both a thread's place in the
// log and the end of its run, and a single addition claims room and tells whether there is any.
#include "callpath/log.h"

#include "base/own_stack.h"
#include "callpath/log_x86.h"
#include "control/usage.h"
#include "control/window.h"
#include "store/backing.h"
#include "thread/thread.h"

enum { LONGEST_RUN = 32 };

_Static_assert(MAX_FILE_SIZE / 8 <= 1 << XF_SUBJECT_BITS, "a subject must hold any id");

// A place counts words as if every page of the file were one of the log.
static inline uint64_t *word_at(uint32_t place) {
    char *block = (char *)store + (size_t)(place / XF_WORDS_PER_PAGE) * XF_PAGE;
    return &((struct xf_log_page *)(block + sizeof(struct xf_block)))->words[place % XF_WORDS_PER_PAGE];
}

static inline uint64_t word_of(enum xf_entry kind, uint32_t subject, uint64_t number) {
    return kind | (number << XF_SUBJECT_BITS | subject) << XF_KIND_BITS;
}

static void take_run(void *argument) {
    struct log *log = argument;
    if ((uint32_t)log->cursor < log->cursor >> 32 || log_has_stopped())
        return;
    uint32_t count = log->pages < LONGEST_RUN ? log->pages ?: 1 : LONGEST_RUN;
    char *run = store_take_for_log(&count);
    if (!run) {
        store->log_stopped_ticks = ticks();
        return;
    }
    backing_release(log->run, log->run_size);
    log->run = run;
    log->run_size = count * XF_PAGE;
    backing_populate(run, log->run_size);
    for (char *page = run; page < run + log->run_size; page += XF_PAGE) {
        struct writer writer = store_begin_block(page, log->thread);
        struct xf_log_page *record = store_reserve(&writer, (enum xf_type)XF_LOG_PAGE, sizeof *record);
        record->serial = log->pages++;
        store_commit(&writer, &record->record);
    }
    uint64_t first = (uint64_t)(run - (char *)store) / XF_PAGE;
    log->cursor = (first + count) * XF_WORDS_PER_PAGE << 32 | first * XF_WORDS_PER_PAGE;
    if (store_is_recording())
        usage_renew(); // the entries need the rate of the ticks, even if a kill comes before any sample
}

static inline bool add(struct log *log, uint64_t word, const uint64_t *operands, unsigned count) {
    while (!log_has_stopped()) {
        uint64_t cursor = own_fetch_add(&log->cursor, 1 + count);
        uint32_t place = (uint32_t)cursor;
        if (__builtin_expect(place + count < cursor >> 32, true)) {
            for (unsigned i = 0; i < count; i++)
                *word_at(place + 1 + i) = operands[i] << XF_KIND_BITS | XF_LOG_OPERAND;
            __atomic_store_n(word_at(place), word, __ATOMIC_RELEASE);
            return true;
        }
        on_own_stack(take_run, log);
    }
    return false;
}

static inline uint64_t timed_word(enum xf_entry kind, const struct xf_node *node, uint64_t now) {
    return word_of(kind, node ? store_id(node) : 0, now - store->start_ticks);
}

static __attribute__((noinline)) void set_clock(struct log *log, uint64_t now) {
    add(log, (now - store->start_ticks) << XF_KIND_BITS | XF_LOG_CLOCK, NULL, 0);
    uint64_t paused = pat_window.lag - log->lag;
    log->clock = now;
    log->lag += paused;
    if (paused)
        add(log, timed_word(XF_LOG_PAUSE, NULL, now), &paused, 1);
}

static inline bool add_timed(struct thread *thread, enum xf_entry kind, const struct xf_node *node, uint64_t now,
                             const uint64_t *operand) {
    if (__builtin_expect((now - thread->log.clock) >> (XF_NUMBER_BITS - 2) || thread->log.lag != pat_window.lag, false))
        set_clock(&thread->log, now);
    return add(&thread->log, timed_word(kind, node, now), operand, operand != NULL);
}

bool log_begin(struct thread *thread, const struct xf_node *node, uint64_t now) {
    if (!window_is_recording())
        return false;
    bool is_logged = add_timed(thread, XF_LOG_BEGIN, node, now, NULL);
    if (!is_logged)
        store_count_loss(XF_LOSS_LOG_FULL);
    return is_logged;
}

void log_end(struct thread *thread, const struct xf_node *node, uint64_t now) {
    add_timed(thread, XF_LOG_END, node, now, NULL);
}

// The second poll's beginning becomes the count, and each later one gives its word back.
void log_poll(struct thread *thread, const struct xf_node *node, uint64_t began, uint64_t now) {
    enum { LONGEST_GAP = 1000 };
    struct log *log = &thread->log;
    struct polls *polls = &log->polls;
    uint64_t cursor = log->cursor;
    uint32_t last = (uint32_t)cursor - 1;
    bool is_fruitless = last < cursor >> 32 && *word_at(last) == timed_word(XF_LOG_BEGIN, node, began);
    if (is_fruitless && polls->node == node && cursor == polls->cursor + 1 && began - polls->end < LONGEST_GAP &&
        !((now - log->clock) >> (XF_NUMBER_BITS - 2))) {
        uint32_t count_place = polls->count == 1 ? last : last - 1;
        *word_at(count_place - 1) = timed_word(XF_LOG_END, node, now);
        *word_at(last) = 0;
        *word_at(count_place) = word_of(XF_LOG_POLLS, 0, ++polls->count);
        polls->cursor = cursor - (last - count_place);
        polls->end = now;
        own_replace(&log->cursor, cursor, polls->cursor);
        return;
    }
    log_end(thread, node, now);
    *polls = (struct polls){is_fruitless && log->cursor == cursor + 1 ? node : NULL, cursor + 1, now, 1};
}

void log_sample(struct thread *thread, const struct xf_node *stack, uint64_t ns) {
    if (window_is_recording())
        add_timed(thread, XF_LOG_SAMPLE, stack, ticks(), &ns);
}

void pat_log_detail(enum xf_entry kind, uint32_t subject, uint32_t number, const uint64_t *operands, unsigned count) {
    while (count > 0 && !operands[count - 1])
        count--;
    add(&current_thread->log, word_of(kind, subject, number), operands, count);
}

void pat_log_transfer(enum xf_entry kind, const struct xf_node *file, int64_t size) {
    pat_log_detail(kind, store_id(file), 0, &(uint64_t){(uint64_t)size}, size > 0);
}

void log_run(const struct xf_node *shape, unsigned stream, uint64_t start_ns, uint64_t end_ns) {
    static struct log runs;
    static uint64_t start_ticks; // a forked child has others
    if (start_ticks != store->start_ticks)
        runs = (struct log){0};
    start_ticks = store->start_ticks;
    add(&runs, word_of(XF_LOG_RUN, store_id(shape), 0), (uint64_t[]){usage_age_ns(start_ns), end_ns - start_ns, stream},
        3);
}
