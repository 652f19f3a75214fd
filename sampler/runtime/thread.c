#include "thread.h"

#include <errno.h>
#include <sys/resource.h>
#include <threads.h>

#include "crash.h"
#include "interpose.h"
#include "monitor.h"
#include "process.h"
#include "sample.h"
#include "settings.h"
#include "signals.h"
#include "text.h"

// Beyond this many ended threads, a new one takes over the record of an ended one that ran the
// same routine, so a program may start any number of them.
enum { ENDED_THREADS_KEPT_APART = 64 };

extern void *__libc_stack_end;

THREAD_LOCAL struct thread *current_thread;

static struct lock lock;
static struct thread *threads;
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
    thread->moments = (struct moments){0};
    if (settings.logs_calls)
        thread->log = (struct log){0};
    thread->team = 0;
    thread->known_absence_ns = 0;
    thread->teams = (struct teams){0};
    callers_forget(&thread->callers);
    thread->next = threads;
    __atomic_store_n(&threads, thread, __ATOMIC_RELEASE);
    return tree_start(&thread->calls, store_id(record)) && tree_start(&thread->samples, store_id(record));
}

static struct thread *reuse(void *(*routine)(void *)) {
    if (ended_count < ENDED_THREADS_KEPT_APART)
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
    struct thread *thread = map_memory(sizeof *thread);
    if (!thread || add_record(thread))
        return thread;
    if (!thread->record)
        SYSTEM(munmap, thread, sizeof *thread);
    return NULL;
}

static struct thread *take_thread(void *(*routine)(void *)) {
    lock_take(&lock);
    struct thread *thread = reuse(routine) ?: create();
    if (thread)
        thread->routine = routine;
    else
        store_count_loss(XF_LOSS_NO_TIMER);
    lock_release(&lock);
    return thread;
}

static void give_back(struct thread *thread) {
    lock_take(&lock);
    thread->state = THREAD_ENDED;
    ended_count++;
    lock_release(&lock);
}

static uint64_t runnable_ns(unsigned tid) {
    char path[64];
    char statistics[128];
    FORMAT(path, "/proc/self/task/%u/schedstat", tid);
    if (read_file(path, statistics, sizeof statistics) <= 0)
        return 0;
    const char *field = statistics;
    take_number(&field);
    field += *field == ' ';
    return take_number(&field);
}

// This opens a file, so it is done only when the thread has been away for a while.
void thread_renew_waits(struct thread *thread) {
    struct xf_thread *record = thread->record;
    uint64_t absence_ns = record->elapsed_ns > record->cpu_ns ? record->elapsed_ns - record->cpu_ns : 0;
    if (absence_ns < thread->known_absence_ns + 100 * MILLISECOND + absence_ns / 50)
        return;
    thread->known_absence_ns = absence_ns;
    uint64_t runnable = runnable_ns(record->tid);
    if (runnable)
        record->runnable_ns = thread->runnable_base_ns + runnable;
}

static clockid_t cpu_clock_of(unsigned tid) {
    const unsigned scheduler_clock_of_thread = 6;
    return (clockid_t)(~tid << 3 | scheduler_clock_of_thread);
}

static void update_times(struct thread *thread, uint64_t at_ns, bool reads_waits) {
    struct xf_thread *record = thread->record;
    record->elapsed_ns = thread->elapsed_base_ns + (at_ns > thread->born_ns ? at_ns - thread->born_ns : 0);
    uint64_t cpu = clock_ns(cpu_clock_of(record->tid));
    if (cpu)
        record->cpu_ns = thread->cpu_base_ns + cpu;
    uint64_t runnable = reads_waits ? runnable_ns(record->tid) : 0;
    if (runnable)
        record->runnable_ns = thread->runnable_base_ns + runnable;
}

static void resume_times(struct thread *thread, uint64_t at_ns, bool reads_waits) {
    struct xf_thread *record = thread->record;
    thread->elapsed_base_ns = record->elapsed_ns;
    thread->born_ns = at_ns > thread->born_ns ? at_ns : thread->born_ns;
    thread->cpu_base_ns = record->cpu_ns - clock_ns(cpu_clock_of(record->tid));
    if (reads_waits)
        thread->runnable_base_ns = record->runnable_ns - runnable_ns(record->tid);
}

static void update_record(struct thread *thread) {
    struct xf_thread *record = thread->record;
    bool is_open = window_is_open();
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    counters_read(thread, NULL);
    SYSTEM(sched_getaffinity, record->tid, sizeof record->cores, record->cores);
    // Opening a file would be a large part of a very short thread's life.
    if (is_open)
        update_times(thread, now_ns, now_ns - thread->born_ns > 10 * MILLISECOND);
}

// The list only ever grows at its head, so it needs no lock.
void threads_follow_window(bool opens, uint64_t at_ns, bool reads_waits) {
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->state != THREAD_LIVE)
            continue;
        (opens ? resume_times : update_times)(thread, at_ns, reads_waits);
        counters_switch(thread, opens);
        thread->callers.guard.repeats_left = 0; // a poll that repeats does not look at the window
    }
}

void threads_mark_slots(void) {
    for (struct thread *thread = threads; thread; thread = thread->next)
        trace_mark_slots(thread);
}

static void begin_life(struct thread *thread) {
    struct xf_thread *record = thread->record;
    record->tid = (uint32_t)SYSTEM(gettid, 0);
    record->lives++;
    SYSTEM(sched_getaffinity, 0, sizeof record->cores, record->cores);
    thread->born_ns = clock_ns(CLOCK_MONOTONIC);
    thread->elapsed_base_ns = record->elapsed_ns;
    thread->cpu_base_ns = record->cpu_ns - clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread->runnable_base_ns = record->runnable_ns;
    thread->state = THREAD_LIVE;
    counters_start(thread);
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
    crash_leave_thread(thread);
    current_thread = NULL;
    give_back(thread);
    restore_signals(signals);
}

static void enter(struct thread *thread) {
    // A key's destructor runs however the thread ends: by return, pthread_exit or cancellation.
    pthread_setspecific(ending_key, thread);
    crash_enter_thread(thread);
    begin_life(thread);
    trace_thread_begin(thread);
}

bool threads_start(void) {
    struct thread *thread = take_thread(NULL);
    if (!thread || pthread_key_create(&ending_key, end_life) != 0)
        return false;
    const uintptr_t largest_stack = 1ull << 36;
    struct rlimit limit = {0};
    SYSTEM(prlimit64, 0, RLIMIT_STACK, 0, &limit);
    thread->stack.high = (uintptr_t)__libc_stack_end + sizeof(uintptr_t);
    thread->stack.low = thread->stack.high - (limit.rlim_cur < largest_stack ? limit.rlim_cur : largest_stack);
    enter(thread);
    // A young process has had no time to wait for long, and opening the file shows in a short command.
    if (!monitor_is_on() || clock_ns(CLOCK_THREAD_CPUTIME_ID) > 5 * MILLISECOND)
        thread->runnable_base_ns -= runnable_ns(thread->record->tid);
    return true;
}

static void *run_thread(void *state) {
    struct thread *thread = state;
    // glibc keeps a thread's descriptor in the top page of its stack.
    thread->stack.high = (uintptr_t)pthread_self();
    thread->stack.low = thread->stack.high + XF_PAGE - thread->stack_size;
    enter(thread);
    void *result = thread->routine(thread->argument);
    // The converter knows a thread's routine as what this frame called, so it must not be a tail call.
    __asm__ volatile("");
    return result;
}

static size_t stack_size_of(const pthread_attr_t *attributes) {
    size_t size = 0;
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(attributes ?: &defaults, &size);
    pthread_attr_destroy(&defaults);
    return size;
}

// A sample is taken on the thread's stack, so one that was cut to fit gets room for that, unless it is the program's
// memory.
static const pthread_attr_t *with_room_for_samples(const pthread_attr_t *attributes, pthread_attr_t *copy) {
    enum { SMALL_STACK = 256 << 10 };
    void *low = NULL;
    size_t size = 0;
    if (!attributes || pthread_attr_getstack(attributes, &low, &size) != 0 || size == 0 || size > SMALL_STACK)
        return attributes;
    // Where no memory was given, glibc reports a stack that ends at 0.
    if (low && (uintptr_t)low + size != 0)
        return attributes;
    *copy = *attributes;
    pthread_attr_setstacksize(copy, (size + signals_stack_need() + XF_PAGE - 1) / XF_PAGE * XF_PAGE);
    return copy;
}

static bool is_openmp_runtime(const struct module *module) {
    static const char *const names[] = {"libgomp", "libomp", "libiomp5", "libnvomp", "libcraymp"};
    for (size_t i = 0; module && i < COUNT_OF(names); i++)
        if (text_after(base_name(module->record->path), names[i]))
            return true;
    return false;
}

EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument) {
    process_start();
    struct thread *thread = process_is_measured() && process_attach_file() ? take_thread(routine) : NULL;
    if (!thread)
        return NEXT(pthread_create)(id, attributes, routine, argument);
    pthread_attr_t roomier;
    attributes = with_room_for_samples(attributes, &roomier);
    thread->argument = argument;
    thread->stack_size = stack_size_of(attributes);
    if (is_openmp_runtime(module_at((uintptr_t)routine)))
        thread->record->flags |= XF_WORKER;
    signal_mask signals = signals_lend_mask();
    int error = NEXT(pthread_create)(id, attributes, run_thread, thread);
    restore_signals(signals);
    if (error)
        give_back(thread);
    return error;
}

// glibc's own goes straight to its pthread_create. It too treats the routine's result as a pointer.
EXPORT int thrd_create(thrd_t *id, thrd_start_t routine, void *argument) {
    int error = pthread_create(id, NULL, (void *(*)(void *))(void (*)(void))routine, argument);
    return error == 0 ? thrd_success : error == ENOMEM ? thrd_nomem : thrd_error;
}

void threads_before_fork(void) {
    lock_take(&lock);
}

void threads_after_fork(void) {
    lock_release(&lock);
}

void threads_restart(void) {
    struct thread *thread = current_thread;
    current_thread = NULL;
    for (; threads; threads = threads->next)
        counters_close(threads);
    thread_count = 0;
    ended_count = 0;
    if (thread && add_record(thread)) {
        begin_life(thread);
        trace_resume_in_child(thread);
    }
}

void threads_finish(void) {
    lock_take(&lock);
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (thread->state == THREAD_LIVE)
            update_record(thread);
    lock_release(&lock);
}

bool threads_interrupt_others(void) {
    bool has_others = false;
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (thread->state == THREAD_LIVE && thread != current_thread)
            has_others |= SYSTEM(tgkill, store->pid, thread->record->tid, SAMPLING_SIGNAL) == 0;
    return has_others;
}
