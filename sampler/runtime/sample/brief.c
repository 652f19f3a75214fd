// The kernel looks at a CPU timer only at its tick, so a sample that falls due after a child's last tick is never
// delivered: for a child of 2 ms that is most of them. A young child therefore takes its stack at every tick, and as it
// exits gives what is due to the latest. One that met no tick says so, and the converter looks to its siblings.
//
// Thousands of files would cost more than the children did. Until a child is older, its store stays in memory, and is
// appended to one file of its rank whenever it has gained a sample. The last copy counts. A traced child has a
// file from the start, since every call must be kept, and trades it for such an entry as it exits.
#include "sample/brief.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "callpath/callers.h"
#include "callpath/path.h"
#include "callpath/wait.h"
#include "control/raw_file.h"
#include "control/usage.h"
#include "control/window.h"
#include "job/directory.h"
#include "job/job.h"
#include "job/monitor.h"
#include "job/settings.h"
#include "store/backing.h"
#include "store/node_file.h"
#include "store/xf_brief.h"
#include "thread/thread_times.h"

enum { LONGEST_BRIEF_LIFE = 40 * MILLISECOND, USUAL_HALF_TICK = 2 * MILLISECOND, NOTABLE_BYTES = 64 << 10 };

static struct {
    struct thread *thread; // NULL in any other process
    uint64_t until_ns;     // on its CPU clock; 0 once it is sampled like any other
    struct xf_node *latest;
    uint64_t samples;
    uint64_t samples_written;
    bool gives_up_file;
} brief;

static bool has_outgrown(void) {
    return settings.tracing ? threads_are_several() : backing_is_attached();
}

void brief_start(void) {
    struct thread *thread = current_thread;
    brief = (__typeof__(brief)){0};
    if (!thread || thread->timer < 0 || process_is_first() || has_outgrown() || monitor_is_on())
        return;
    brief.thread = thread;
    brief.until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + LONGEST_BRIEF_LIFE;
    struct itimerspec every_tick = {timespec_of(MILLISECOND / 2), timespec_of(20 * MICROSECOND)};
    SYSTEM(timer_settime, thread->timer, 0, &every_tick, 0);
}

static void grow_up(void) {
    struct itimerspec schedule = {timespec_of(settings.interval_ns), timespec_of(brief.thread->next_sample_ns)};
    SYSTEM(timer_settime, brief.thread->timer, TIMER_ABSTIME, &schedule, 0);
    brief.until_ns = 0;
}

static uint32_t length_without_zeros(const uint64_t *page) {
    uint32_t words = XF_PAGE / sizeof *page;
    while (words > 0 && page[words - 1] == 0)
        words--;
    return words * sizeof *page;
}

// It is one write, since siblings append at the same time. What is not written counts as not sampled.
static bool append_store(void) {
    static struct xf_brief head = {.magic = XF_BRIEF_MAGIC};
    static struct iovec parts[1 + XF_BRIEF_PAGES];
    head.pages = store_pages;
    parts[0] = (struct iovec){&head, offsetof(struct xf_brief, lengths) + head.pages * sizeof *head.lengths};
    size_t size = parts[0].iov_len;
    for (unsigned i = 0; i < head.pages; i++) {
        void *page = (char *)store + i * XF_PAGE;
        parts[1 + i] = (struct iovec){page, head.lengths[i] = length_without_zeros(page)};
        size += head.lengths[i];
    }
    if (node_file_append(xf_member_name(store->pe, 0, XF_BRIEF_IMAGE), parts, 1 + head.pages, size))
        return true;
    long file = directory_open_brief_file();
    struct stat status = {0};
    // Going past the limit would raise SIGXFSZ, and others may write first.
    bool has_room = SYSTEM(fstat, file, &status) == 0 && (size_t)status.st_size < store_capacity &&
                    (uint64_t)status.st_size + (4 << 20) < resource_limit(RLIMIT_FSIZE);
    bool is_written = has_room && SYSTEM(writev, file, parts, 1 + head.pages) == (long)size;
    return SYSTEM(close, file) == 0 && is_written;
}

static uint64_t take_due(uint64_t cpu_ns) {
    uint64_t *next_ns = &brief.thread->next_sample_ns;
    uint64_t due = cpu_ns < *next_ns ? 0 : 1 + (cpu_ns - *next_ns) / settings.interval_ns;
    *next_ns += due * settings.interval_ns;
    return due;
}

static void add_to_latest(uint64_t samples) {
    struct thread *thread = brief.thread;
    brief.latest->values[0] += (int64_t)samples;
    brief.samples += samples;
    timeline_add(&thread->timeline, thread->record, brief.latest, samples, usage_age_ns(usage_renew()));
}

static void take_stack(const ucontext_t *context, uint64_t samples) {
    struct thread *thread = brief.thread;
    struct unwinder *unwinder = unwinder_take();
    if (!unwinder)
        return;
    if (context) {
        uintptr_t registers[REGISTER_COUNT];
        registers_of_context(registers, context);
        uintptr_t stack_pointer = registers[REGISTER_STACK];
        unwind(unwinder, registers, thread->stack, settings.callers);
        callers_sample(thread, unwinder, stack_pointer, samples);
    } else {
        unwinder->frame_count = 0;
        unwinder->cut = XF_CUT_THREAD_ENDED;
    }
    brief.latest = path_insert(thread, &thread->samples, unwinder, 0);
    unwinder_give_back(unwinder);
}

bool brief_handle(const siginfo_t *signal, const ucontext_t *context) {
    struct thread *thread = brief.thread;
    if (!brief.until_ns || thread != current_thread || signal->si_code != SI_TIMER ||
        signal->si_timerid != thread->timer)
        return false;
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (has_outgrown() || cpu_ns > brief.until_ns || store_pages > XF_BRIEF_PAGES / 2 || !window_is_recording()) {
        grow_up();
        return false;
    }
    uint64_t due = take_due(cpu_ns);
    take_stack(context, due);
    if (!brief.latest)
        return true;
    add_to_latest(due);
    // A signal may end the child, on average half a tick from now. An exit takes this guess back.
    uint64_t guess = thread->next_sample_ns - cpu_ns < USUAL_HALF_TICK;
    if (!backing_is_attached() && brief.samples + guess > brief.samples_written && store_pages <= XF_BRIEF_PAGES) {
        brief.samples_written = brief.samples + guess;
        times_update(thread, clock_ns(CLOCK_MONOTONIC), false);
        brief.latest->values[0] += (int64_t)guess;
        append_store();
        brief.latest->values[0] -= (int64_t)guess;
    }
    return true;
}

// The store is private, so it can be trusted.
static bool has_notable_io(void) {
    int64_t bytes = 0;
    for (uint32_t page = 1; page < store_pages;) {
        const struct xf_block *block = store_at(page * XF_PAGE / 8);
        for (size_t at = sizeof *block; at < block->used;) {
            const struct xf_node *node = (const void *)((const char *)block + at);
            if (node->record.type == XF_NODE && node->kind == XF_FILE)
                bytes += node->values[XF_FILE_BYTES_READ] + node->values[XF_FILE_BYTES_WRITTEN];
            at += node->record.words ? node->record.words * 8u : XF_PAGE;
        }
        page += block->used > XF_PAGE ? (block->used + XF_PAGE - 1) / XF_PAGE : 1;
    }
    return bytes >= NOTABLE_BYTES;
}

void brief_finish(int status) {
    struct thread *thread = brief.thread;
    if (!thread || thread != current_thread || has_outgrown() || store->control >= XF_STOPPED)
        return;
    brief.gives_up_file = backing_is_attached() && brief.until_ns && !settings.logs_calls;
    brief.until_ns = 0;
    uint64_t due = take_due(clock_ns(CLOCK_THREAD_CPUTIME_ID));
    if (due && window_is_recording()) {
        if (!brief.latest)
            take_stack(NULL, 0);
        if (brief.latest)
            add_to_latest(due);
    }
    bool has_waited = thread->waits.claimed_ns >= MILLISECOND / 2; // no sample of another child stands for that
    if (backing_is_attached() || (!due && !brief.samples_written && !has_waited && !event_count && !has_notable_io()))
        return;
    if (store_pages > XF_BRIEF_PAGES) {
        raw_file_attach();
        return;
    }
    waits_abandon(thread);
    counters_read(thread, NULL);
    if (pat_window.is_open)
        times_update(thread, clock_ns(CLOCK_MONOTONIC), true);
    usage_renew_all();
    store->status = status;
    store->ending = XF_EXITED;
    append_store();
}

void brief_give_up_file(void) {
    if (brief.gives_up_file && store_pages <= XF_BRIEF_PAGES && append_store())
        backing_remove();
}
