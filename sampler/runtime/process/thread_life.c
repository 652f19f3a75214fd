#include "process/thread_life.h"

#include <sys/resource.h>

#include "base/own_stack.h"
#include "callpath/callers.h"
#include "device/device.h"
#include "job/monitor.h"
#include "job/settings.h"
#include "sample/sample.h"
#include "signal/signal_masks.h"
#include "signal/signal_stack.h"
#include "signal/signals.h"
#include "thread/thread_times.h"
#include "trace/region.h"
#include "trace/trace.h"

// Beyond this many ended threads, a new one takes over the record of an ended one that ran the
// same routine, so a program may start any number of them.
enum { ENDED_THREADS_KEPT_APART = 64 };

extern void *__libc_stack_end;

struct lock threads_lock;
static unsigned thread_count;
static unsigned ended_count;
static pthread_key_t ending_key;

static bool add_record(struct thread *thread) {
    struct writer writer = {0};
    struct xf_thread *record = store_reserve(&writer, XF_THREAD, sizeof *record);
    if (!record)
        return false;
    record->number = thread_count++;
    store_commit(&writer, &record->record);
    thread->record = record;
    thread->timeline = (struct timeline){0};
    if (settings.logs_calls)
        thread->log = (struct log){.thread = store_id(record)};
    thread->team = 0;
    thread->known_absence_ns = 0;
    thread->teams = (struct teams){0};
    callers_forget(&thread->callers);
    thread->next = threads;
    __atomic_store_n(&threads, thread, __ATOMIC_RELEASE);
    return tree_start(&thread->calls, store_id(record)) && tree_start(&thread->samples, store_id(record));
}

static struct thread *reuse(void *(*routine)(void *), bool is_scarce) {
    if (ended_count < ENDED_THREADS_KEPT_APART && !is_scarce)
        return NULL;
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->state == THREAD_ENDED && thread->routine == routine) {
            thread->state = THREAD_STARTING;
            ended_count--;
            return thread;
        }
    }
    return NULL;
}

static struct thread *create(void) {
    struct space space = {0};
    size_t size = settings.tracing ? sizeof(struct thread) : offsetof(struct thread, trace.cache);
    struct thread *thread = space_grow(&space, size, sizeof *thread);
    if (!thread)
        return NULL;
    thread->space = space;
    if (add_record(thread))
        return thread;
    if (!thread->record)
        unmap_memory(thread, size);
    return NULL;
}

struct thread *thread_take(void *(*routine)(void *)) {
    bool is_scarce = space_is_scarce();
    lock_take(&threads_lock);
    void *signal_stack = own_stack_take(!is_scarce);
    struct thread *thread = signal_stack ? reuse(routine, is_scarce) : NULL;
    if (signal_stack && !thread && !is_scarce)
        thread = create();
    if (thread) {
        thread->routine = routine;
        thread->signal_stack = signal_stack;
        thread->inherited_mask = masks_to_inherit();
    } else {
        own_stack_give_back(signal_stack);
        store_count_loss(XF_LOSS_NO_TIMER);
    }
    lock_release(&threads_lock);
    return thread;
}

void thread_give_back(struct thread *thread) {
    lock_take(&threads_lock);
    own_stack_give_back(thread->signal_stack);
    thread->state = THREAD_ENDED;
    ended_count++;
    lock_release(&threads_lock);
}

void threads_release_memory(void) {
    lock_take(&threads_lock);
    own_stacks_release();
    lock_release(&threads_lock);
}

static void update_record(struct thread *thread) {
    struct xf_thread *record = thread->record;
    bool is_open = window_is_open();
    counters_read(thread, NULL);
    SYSTEM(sched_getaffinity, thread->id, sizeof record->cores, record->cores);
    if (is_open)
        times_end(thread);
}

static void begin_life(struct thread *thread) {
    struct xf_thread *record = thread->record;
    thread->id = (pid_t)SYSTEM(gettid, 0);
    record->tid = (uint32_t)thread->id;
    record->lives++;
    SYSTEM(sched_getaffinity, 0, sizeof record->cores, record->cores);
    times_begin(thread);
    thread->state = THREAD_LIVE;
    counters_start(thread, pat_window.is_open);
    current_thread = thread;
    sampling_start(thread);
}

static void end_life(void *unused) {
    (void)unused;
    struct thread *thread = current_thread;
    if (!thread)
        return;
    signal_mask signals = block_all_signals();
    sampling_stop(thread);
    callers_abandon(&thread->callers);
    regions_check_closed(thread);
    trace_thread_end(thread);
    update_record(thread);
    counters_close(thread);
    signal_stack_leave();
    current_thread = NULL;
    thread_give_back(thread);
    restore_signals(signals);
}

void thread_leave(void) {
    end_life(NULL);
}

void thread_enter(struct thread *thread) {
    // A key's destructor runs however the thread ends: by return, pthread_exit or cancellation.
    pthread_setspecific(ending_key, thread);
    masks_inherit(thread->inherited_mask);
    signals_admit_samples();
    signal_stack_enter(thread->signal_stack);
    begin_life(thread);
    trace_thread_begin(thread);
}

// The libc of another namespace hands out the same keys, from the lowest up, for the same slots of each thread. So this
// takes the last whose slot needs no allocation.
static bool make_ending_key(void) {
    enum { KEYS_IN_DESCRIPTOR = 32 };
    pthread_key_t lower[KEYS_IN_DESCRIPTOR];
    unsigned count = 0;
    int error;
    while (!(error = pthread_key_create(&ending_key, end_life)) && ending_key < KEYS_IN_DESCRIPTOR - 1 &&
           count < COUNT_OF(lower))
        lower[count++] = ending_key;
    while (count > 0)
        pthread_key_delete(lower[--count]);
    return !error;
}

void threads_start(void) {
    struct thread *thread = thread_take(NULL);
    if (!thread || !make_ending_key())
        return;
    const uintptr_t largest_stack = 1ull << 36;
    uint64_t limit = resource_limit(RLIMIT_STACK);
    thread->stack.high = (uintptr_t)__libc_stack_end + sizeof(uintptr_t);
    thread->stack.low = thread->stack.high - (limit < largest_stack ? limit : largest_stack);
    thread_enter(thread);
    // A young process has had no time to wait for long, and opening the file shows in a short command.
    if (!monitor_is_on() || clock_ns(CLOCK_THREAD_CPUTIME_ID) > 5 * MILLISECOND)
        times_leave_out_earlier_waits(thread);
}

void threads_restart(void) {
    struct thread *thread = current_thread;
    current_thread = NULL;
    for (; threads; threads = threads->next)
        counters_close(threads);
    devices_restart();
    thread_count = 0;
    ended_count = 0;
    if (thread && add_record(thread)) {
        begin_life(thread);
        trace_resume_in_child(thread);
    }
}

void threads_finish(void) {
    lock_take(&threads_lock);
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (thread->state == THREAD_LIVE)
            update_record(thread);
    lock_release(&threads_lock);
}

void threads_withdraw(void) {
    pthread_key_delete(ending_key);
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (thread->state == THREAD_LIVE)
            sampling_cancel(thread);
    signal_stack_leave();
    current_thread = NULL;
}

bool threads_have_others(void) {
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (thread->state == THREAD_LIVE && thread != current_thread)
            return true;
    return false;
}

bool threads_interrupt_others(void) {
    bool has_others = false;
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (thread->state == THREAD_LIVE && thread != current_thread)
            has_others |= SYSTEM(tgkill, SYSTEM(getpid, 0), thread->id, SAMPLING_SIGNAL) == 0;
    return has_others;
}
