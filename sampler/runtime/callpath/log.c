// The log is written straight into the raw file's mapping, so a kill loses none of it. A thread takes a run of pages at
// a time, and lets go of the one before, so the log takes disk but hardly any memory.
//
// A signal handler may add entries between any two instructions here. So one word holds both a thread's place in the
// log and the end of its run, and a single addition claims room and tells whether there is any.
//
// Fresh pages are most of the cost. So a brief call is rewritten as one word, which also stands for a detail that is
// the same as last time. That rests on the entries before it, so it is done only if no handler has taken a turn
// meanwhile.
#include "callpath/log.h"

#include "base/own_stack.h"
#include "callpath/own_word.h"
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

// Returns the entry's first word, or NULL once the log has stopped.
static inline uint64_t *add(struct log *log, uint64_t word, const uint64_t *operands, unsigned count) {
    while (!log_has_stopped()) {
        uint64_t cursor = own_fetch_add(&log->cursor, 1 + count);
        uint32_t place = (uint32_t)cursor;
        if (__builtin_expect(place + count < cursor >> 32, true)) {
            for (unsigned i = 0; i < count; i++)
                *word_at(place + 1 + i) = operands[i] << XF_KIND_BITS | XF_LOG_OPERAND;
            __atomic_store_n(word_at(place), word, __ATOMIC_RELEASE);
            return word_at(place);
        }
        on_own_stack(take_run, log);
    }
    return NULL;
}

static inline uint64_t take_turn(struct log *log) {
    return own_fetch_add(&log->turns, 1) + 1;
}

static inline bool is_present(const struct log *log, uint64_t turn) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return __atomic_load_n(&log->turns, __ATOMIC_RELAXED) == turn;
}

static inline void set_latest(struct log *log, uint64_t now, uint64_t turn) {
    log->latest.ticks = now;
    __atomic_store_n(&log->latest.turn, turn, __ATOMIC_RELEASE);
}

static inline uint64_t timed_word(enum xf_entry kind, const struct xf_node *node, uint64_t now) {
    return word_of(kind, node ? store_id(node) : 0, now - store->start_ticks);
}

static __attribute__((noinline)) void set_clock(struct log *log, uint64_t now) {
    add(log, (now - store->start_ticks) << XF_KIND_BITS | XF_LOG_CLOCK, NULL, 0);
    uint64_t paused = pat_window.lag - log->lag;
    log->clock = now;
    log->lag += paused;
    take_turn(log);
    if (paused)
        add(log, timed_word(XF_LOG_PAUSE, NULL, now), &paused, 1);
}

static inline void check_clock(struct log *log, uint64_t now) {
    if (__builtin_expect((now - log->clock) >> (XF_NUMBER_BITS - 2) || log->lag != pat_window.lag, false))
        set_clock(log, now);
}

static void add_timed(struct log *log, enum xf_entry kind, const struct xf_node *node, uint64_t now,
                      const uint64_t *operand) {
    check_clock(log, now);
    uint64_t turn = take_turn(log);
    add(log, timed_word(kind, node, now), operand, operand != NULL);
    set_latest(log, now, turn);
}

bool log_begin(struct thread *thread, const struct xf_node *node, uint64_t now) {
    struct log *log = &thread->log;
    if (!window_is_recording())
        return false;
    check_clock(log, now);
    struct moment before = log->latest;
    uint64_t turn = take_turn(log);
    uint64_t *word = add(log, timed_word(XF_LOG_BEGIN, node, now), NULL, 0);
    if (!word) {
        store_count_loss(XF_LOSS_LOG_FULL);
        return false;
    }
    bool can_be_brief = before.turn == turn - 1 && !((now - before.ticks) >> XF_GAP_BITS);
    log->begun = (struct beginning){can_be_brief ? node : NULL, word, now, now - before.ticks, false, 0};
    __atomic_store_n(&log->begun.turn, turn, __ATOMIC_RELEASE);
    set_latest(log, now, turn);
    return true;
}

static inline unsigned without_zeros(const uint64_t *operands, unsigned count) {
    while (count > 0 && !operands[count - 1])
        count--;
    return count;
}

static inline bool is_holding(const struct log *log, const struct xf_node *node) {
    return log->held && log->held->node == node;
}

static void write_held(struct log *log) {
    const struct known_detail *held = log->held;
    log->held = NULL;
    add(log, held->word, held->operands, without_zeros(held->operands, COUNT_OF(held->operands)));
}

static void end_in_full(struct log *log, const struct xf_node *node, uint64_t now) {
    if (is_holding(log, node))
        write_held(log);
    add_timed(log, XF_LOG_END, node, now, NULL);
}

void log_end(struct thread *thread, const struct xf_node *node, uint64_t now) {
    struct log *log = &thread->log;
    struct beginning begun = log->begun;
    uint64_t length = now - begun.ticks;
    if (begun.node != node || length >> XF_LENGTH_BITS || !is_present(log, begun.turn)) {
        end_in_full(log, node, now);
        return;
    }
    enum xf_entry kind = is_holding(log, node) ? XF_LOG_BRIEF_AGAIN : XF_LOG_BRIEF;
    if (kind == XF_LOG_BRIEF_AGAIN)
        log->held = NULL;
    __atomic_store_n(begun.word, word_of(kind, store_id(node), begun.gap << XF_LENGTH_BITS | length), __ATOMIC_RELEASE);
    log->begun.node = NULL;
    set_latest(log, now, begun.turn);
}

// The second poll's beginning becomes the count, and each later one gives its word back.
void log_poll(struct thread *thread, const struct xf_node *node, uint64_t began, uint64_t now) {
    enum { LONGEST_GAP = 1000 };
    struct log *log = &thread->log;
    struct polls *polls = &log->polls;
    uint64_t cursor = log->cursor;
    uint32_t last = (uint32_t)cursor - 1;
    bool is_fruitless = !log->held && last < cursor >> 32 && *word_at(last) == timed_word(XF_LOG_BEGIN, node, began);
    if (is_fruitless && polls->node == node && cursor == polls->cursor + 1 && began - polls->end < LONGEST_GAP &&
        !((now - log->clock) >> (XF_NUMBER_BITS - 2))) {
        uint32_t count_place = polls->count == 1 ? last : last - 1;
        *word_at(count_place - 1) = timed_word(XF_LOG_END, node, now);
        *word_at(last) = 0;
        *word_at(count_place) = word_of(XF_LOG_POLLS, 0, ++polls->count);
        polls->cursor = cursor - (last - count_place);
        polls->end = now;
        take_turn(log);
        own_replace(&log->cursor, cursor, polls->cursor);
        return;
    }
    end_in_full(log, node, now);
    *polls = (struct polls){is_fruitless && log->cursor == cursor + 1 ? node : NULL, cursor + 1, now, 1};
}

void log_sample(struct thread *thread, const struct xf_node *stack, uint64_t ns) {
    if (window_is_recording())
        add_timed(&thread->log, XF_LOG_SAMPLE, stack, ticks(), &ns);
}

// Finds a node's, or else one to replace.
static inline struct known_detail *known_of(struct log *log, const struct xf_node *node) {
    for (unsigned i = 0; i < COUNT_OF(log->known); i++)
        if (log->known[i].node == node)
            return &log->known[i];
    return &log->known[log->replaced++ % COUNT_OF(log->known)];
}

static inline bool is_brief(const struct log *log, const struct xf_node *node) {
    return log->begun.node == node && is_present(log, log->begun.turn);
}

static inline bool is_short(const uint64_t operands[XF_MOST_OPERANDS]) {
    return !(operands[3] | operands[4]);
}

// Holds the first detail of a call back, if it is the same as last time.
static inline bool hold(struct log *log, const struct xf_node *node, struct known_detail *known, uint64_t word,
                        const uint64_t operands[XF_MOST_OPERANDS]) {
    if (!is_brief(log, node) || log->begun.has_details || !is_short(operands) || known->node != node ||
        known->word != word || known->operands[0] != operands[0] || known->operands[1] != operands[1] ||
        known->operands[2] != operands[2])
        return false;
    log->begun.has_details = true;
    log->held = known;
    return true;
}

bool pat_log_expect(enum xf_entry kind, uint32_t subject, uint32_t number, const uint64_t operands[XF_MOST_OPERANDS]) {
    struct log *log = &current_thread->log;
    const struct xf_node *node = current_thread->callers.guard.node;
    return hold(log, node, known_of(log, node), word_of(kind, subject, number), operands);
}

void pat_log_expect_nothing(void) {
    struct log *log = &current_thread->log;
    if (is_holding(log, current_thread->callers.guard.node)) {
        log->held = NULL;
        log->begun.has_details = false;
    }
}

void pat_log_detail(enum xf_entry kind, uint32_t subject, uint32_t number, const uint64_t operands[XF_MOST_OPERANDS]) {
    struct log *log = &current_thread->log;
    const struct xf_node *node = current_thread->callers.guard.node;
    struct known_detail *known = known_of(log, node);
    uint64_t word = word_of(kind, subject, number), turn = log->begun.turn;
    bool was_brief = is_brief(log, node);
    if (is_holding(log, node))
        write_held(log);
    else if (hold(log, node, known, word, operands))
        return;
    log->begun.has_details = true;
    add(log, word, operands, without_zeros(operands, XF_MOST_OPERANDS));
    bool is_known = was_brief && is_short(operands) && is_present(log, turn);
    *known = (struct known_detail){is_known ? node : NULL, word, {operands[0], operands[1], operands[2]}};
}

void pat_log_transfer(enum xf_entry kind, const struct xf_node *file, int64_t size) {
    pat_log_detail(kind, store_id(file), 0, (uint64_t[XF_MOST_OPERANDS]){size > 0 ? (uint64_t)size : 0});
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
