#include "thread/thread_times.h"

#include <sys/resource.h>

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

void times_expect(struct thread *thread) {
    thread->created_ns = clock_ns(CLOCK_MONOTONIC);
}

void times_begin(struct thread *thread) {
    const struct xf_thread *record = thread->record;
    thread->born_ns = thread->created_ns ?: clock_ns(CLOCK_MONOTONIC);
    thread->elapsed_base_ns = record->elapsed_ns;
    thread->cpu_base_ns = record->cpu_ns - (thread->created_ns ? 0 : clock_ns(CLOCK_THREAD_CPUTIME_ID));
    thread->created_ns = 0;
    thread->runnable_base_ns = record->runnable_ns;
    int64_t earlier_ns = (int64_t)(record->elapsed_ns - record->cpu_ns);
    thread->waits = (struct waits){.earlier_ns = earlier_ns, .claimed_ns = earlier_ns};
}

struct switches times_switches(void) {
    struct rusage usage = {0};
    SYSTEM(getrusage, RUSAGE_THREAD, &usage);
    return (struct switches){usage.ru_nvcsw, usage.ru_nivcsw, usage.ru_majflt};
}

// The life begins anew. Its clocks are of one instant if no sample came, and the thread kept its core meanwhile.
void times_leave_out_earlier_waits(struct thread *thread) {
    signal_mask signals = block_all_signals();
    struct waits *waits = &thread->waits;
    for (int tries = 3; tries-- > 0;) {
        waits->counted = times_switches();
        thread->cpu_base_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
        thread->runnable_base_ns = -runnable_ns(thread->record->tid);
        thread->born_ns = clock_ns(CLOCK_MONOTONIC);
        if (times_switches().preemptions == waits->counted.preemptions)
            break;
    }
    // What an earlier sample has claimed stays in the life.
    thread->elapsed_base_ns = (uint64_t)waits->claimed_ns;
    thread->runnable_base_ns += (uint64_t)waits->claimed_ns;
    restore_signals(signals);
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

bool times_renew(struct thread *thread, uint64_t now_ns, bool is_recording) {
    uint64_t cpu = clock_ns(cpu_clock_of((unsigned)thread->id));
    if (cpu && is_recording && now_ns > thread->born_ns) {
        thread->record->elapsed_ns = thread->elapsed_base_ns + now_ns - thread->born_ns;
        thread->record->cpu_ns = thread->cpu_base_ns + cpu;
    }
    return cpu != 0;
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

// Opening a file would be a large part of a very short thread's life. It is spared one that never slept, or was hardly
// away. The wall clock is read last, since the thread may be preempted on the way.
void times_end(struct thread *thread) {
    struct xf_thread *record = thread->record;
    times_update(thread, clock_ns(CLOCK_MONOTONIC), false);
    int64_t absence_ns = (int64_t)(record->elapsed_ns - record->cpu_ns) - thread->waits.earlier_ns;
    bool is_short = record->elapsed_ns - thread->elapsed_base_ns < 10 * MILLISECOND;
    if (is_short && thread == current_thread && thread->routine && times_switches().sleeps == 0) {
        record->runnable_ns = thread->runnable_base_ns + (uint64_t)(absence_ns > 0 ? absence_ns : 0);
    } else if (!is_short || (thread->routine && absence_ns > 200 * MICROSECOND)) {
        uint64_t runnable = runnable_ns(record->tid);
        if (runnable)
            record->runnable_ns = thread->runnable_base_ns + runnable;
        record->elapsed_ns = thread->elapsed_base_ns + clock_ns(CLOCK_MONOTONIC) - thread->born_ns;
    }
}

void times_resume(struct thread *thread, uint64_t at_ns, bool reads_waits) {
    struct xf_thread *record = thread->record;
    thread->elapsed_base_ns = record->elapsed_ns;
    thread->born_ns = at_ns > thread->born_ns ? at_ns : thread->born_ns;
    thread->cpu_base_ns = record->cpu_ns - clock_ns(cpu_clock_of(record->tid));
    if (reads_waits)
        thread->runnable_base_ns = record->runnable_ns - runnable_ns(record->tid);
}
