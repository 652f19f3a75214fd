#include "thread/thread_times.h"

#include "base/text.h"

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

void times_begin(struct thread *thread) {
    const struct xf_thread *record = thread->record;
    thread->born_ns = clock_ns(CLOCK_MONOTONIC);
    thread->elapsed_base_ns = record->elapsed_ns;
    thread->cpu_base_ns = record->cpu_ns - clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread->runnable_base_ns = record->runnable_ns;
}

void times_leave_out_earlier_waits(struct thread *thread) {
    thread->runnable_base_ns -= runnable_ns(thread->record->tid);
}

// This opens a file, so it is done only when the thread has been away for a while.
void times_renew_waits(struct thread *thread) {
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

void times_update(struct thread *thread, uint64_t at_ns, bool reads_waits) {
    struct xf_thread *record = thread->record;
    record->elapsed_ns = thread->elapsed_base_ns + (at_ns > thread->born_ns ? at_ns - thread->born_ns : 0);
    uint64_t cpu = clock_ns(cpu_clock_of(record->tid));
    if (cpu)
        record->cpu_ns = thread->cpu_base_ns + cpu;
    uint64_t runnable = reads_waits ? runnable_ns(record->tid) : 0;
    if (runnable)
        record->runnable_ns = thread->runnable_base_ns + runnable;
}

void times_resume(struct thread *thread, uint64_t at_ns, bool reads_waits) {
    struct xf_thread *record = thread->record;
    thread->elapsed_base_ns = record->elapsed_ns;
    thread->born_ns = at_ns > thread->born_ns ? at_ns : thread->born_ns;
    thread->cpu_base_ns = record->cpu_ns - clock_ns(cpu_clock_of(record->tid));
    if (reads_waits)
        thread->runnable_base_ns = record->runnable_ns - runnable_ns(record->tid);
}
