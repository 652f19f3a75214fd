// A timer on the thread's CPU clock fires only while the thread runs, so it never cuts short a
// sleep or a poll, and it sees time in system calls. The kernel looks at such timers once per
// scheduler tick; a sample is weighted by the periods that have passed, so any interval works.
#include "sample/sample.h"

#include "callpath/callers.h"
#include "callpath/log.h"
#include "callpath/path.h"
#include "callpath/spans.h"
#include "callpath/wait.h"
#include "control/energy.h"
#include "control/raw_file.h"
#include "control/usage.h"
#include "control/window.h"
#include "job/job.h"
#include "job/monitor.h"
#include "job/settings.h"
#include "sample/overflow.h"
#include "store/backing.h"
#include "thread/thread_times.h"
#include "trace/burst.h"
#include "trace/counting.h"

enum { NO_TIMER = -1 };

// Its address tags the signals of our timers.
static char timer_tag;

void sampling_start(struct thread *thread) {
    if (!monitor_is_on() && !(store->flags & XF_WAITS)) {
        store->flags |= XF_WAITS;
        waits_are_wanted = true;
    }
    overflow_start(thread);
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SAMPLING_SIGNAL, .sigev_value.sival_ptr = &timer_tag};
    event._sigev_un._tid = thread->id;
    if (SYSTEM(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &thread->timer) < 0) {
        thread->timer = NO_TIMER;
        store_count_loss(XF_LOSS_NO_TIMER);
        return;
    }
    // With a random phase, threads that live for less than a period still get their fair share.
    uint64_t cpu_at_birth_ns = thread->record->cpu_ns - thread->cpu_base_ns;
    thread->next_sample_ns = cpu_at_birth_ns + 1 + mix(ticks(), thread->record->tid) % settings.interval_ns;
    struct itimerspec schedule = {timespec_of(settings.interval_ns), timespec_of(thread->next_sample_ns)};
    SYSTEM(timer_settime, thread->timer, TIMER_ABSTIME, &schedule, 0);
}

static uint64_t take_due_samples(struct thread *thread) {
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t due = cpu_ns < thread->next_sample_ns ? 0 : 1 + (cpu_ns - thread->next_sample_ns) / settings.interval_ns;
    thread->next_sample_ns += due * settings.interval_ns;
    if (pat_window.is_open)
        thread->record->cpu_ns = thread->cpu_base_ns + cpu_ns;
    return due;
}

static struct xf_node *record(struct thread *thread, const struct unwinder *unwinder, uint64_t samples) {
    uint64_t now_ns = usage_renew();
    energy_renew(now_ns, false);
    counters_read(thread, NULL);
    if (pat_window.is_open && now_ns > thread->born_ns) {
        thread->record->elapsed_ns = thread->elapsed_base_ns + now_ns - thread->born_ns;
        times_renew_waits(thread);
    }
    struct xf_node *node = path_insert(thread, &thread->samples, unwinder, 0);
    node->values[0] += (int64_t)samples;
    if (thread->driver)
        spans_add_sample(thread, node, samples, now_ns);
    timeline_add(&thread->timeline, thread->record, node, samples, usage_age_ns(now_ns));
    return node;
}

struct unwinder *sampling_take_stack(struct thread *thread, const ucontext_t *context) {
    struct unwinder *unwinder = unwinder_take();
    if (!unwinder) {
        store_count_loss(XF_LOSS_NO_SPACE);
    } else if (context) {
        uintptr_t registers[REGISTER_COUNT];
        registers_of_context(registers, context);
        unwind(unwinder, registers, thread->stack, settings.callers);
        if (HAS_LINK_REGISTER && stack_lacks_wrapper(thread, unwinder, thread->callers.guard.cfa))
            callers_abandon(&thread->callers);
        if (HAS_LINK_REGISTER && stack_lacks_wrapper(thread, unwinder, thread->waits.cfa))
            waits_abandon(thread);
    } else {
        uintptr_t routine = (uintptr_t)thread->routine;
        unwinder->frames[0] =
            (struct frame){.code = module_code(module_at(routine), routine), .cfa = thread->stack.high};
        unwinder->frame_count = routine ? 1 : 0;
        unwinder->cut = XF_CUT_THREAD_ENDED;
    }
    return unwinder;
}

bool sampling_cancel(struct thread *thread) {
    int timer = __atomic_exchange_n(&thread->timer, NO_TIMER, __ATOMIC_RELAXED);
    if (timer != NO_TIMER)
        SYSTEM(timer_delete, timer);
    return timer != NO_TIMER;
}

void sampling_stop(struct thread *thread) {
    overflow_stop(thread);
    waits_finish(thread);
    burst_end(thread);
    if (!sampling_cancel(thread))
        return;
    uint64_t samples = take_due_samples(thread);
    // On a busy core the kernel's tick may miss a thread for a while. The first thread has no routine to
    // charge that to, and the one period that any run may end in is not worth a note.
    const uint64_t longest_tick_ns = 10 * MILLISECOND;
    if (!samples || !window_is_recording() || (!thread->routine && samples * settings.interval_ns <= longest_tick_ns))
        return;
    struct unwinder *unwinder = sampling_take_stack(thread, NULL);
    if (!unwinder)
        return;
    record(thread, unwinder, samples);
    unwinder_give_back(unwinder);
}

static void sample(struct thread *thread, const ucontext_t *context, uint64_t samples) {
    struct unwinder *unwinder = sampling_take_stack(thread, context);
    if (!unwinder)
        return;
    uintptr_t registers[REGISTER_COUNT];
    registers_of_context(registers, context);
    uintptr_t stack_pointer = registers[REGISTER_STACK];
    callers_sample(thread, unwinder, stack_pointer, samples);
    struct xf_node *node = record(thread, unwinder, samples);
    waits_sample(thread, node, stack_pointer);
    if (settings.logs_calls && !call_around(thread, stack_pointer))
        log_sample(thread, node, samples * settings.interval_ns);
    counting_review(thread, unwinder);
    burst_begin(thread, unwinder, (ucontext_t *)context);
    unwinder_give_back(unwinder);
}

bool sampling_handle(const siginfo_t *signal, const ucontext_t *context) {
    if (signal->si_code != SI_TIMER || signal->si_value.sival_ptr != &timer_tag)
        return false;
    struct thread *thread = current_thread;
    uint64_t samples = thread ? take_due_samples(thread) : 0;
    if (!samples || !(job_is_too_short() || raw_file_attach()))
        return true;
    if (window_is_recording())
        sample(thread, context, samples);
    else if (store->ending == XF_UNFINISHED)
        energy_renew(usage_renew(), false);
    if (!window_is_recording())
        counting_review(thread, NULL);
    backing_maintain();
    return true;
}
