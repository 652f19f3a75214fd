// A lock can be tried first, so only a wait reads the clock. A critical section cannot. But a thread that was the last
// to enter one, and enters it at a rapid pace, will nearly always find it free, so it reads no clock either. Should
// another thread get in first, the wait began when that one entered.
//
// The holder is known by where it took the lock. Releases are not wrapped: they are often tail calls, whose return
// address does not tell which of several runtimes the lock belongs to.
#include "wrap/openmp_locks.h"

#include "callpath/holder.h"
#include "callpath/wait.h"
#include "wrap/ompt.h"
#include "wrap/openmp.h"
#include "wrap/team.h"
#include "wrap/team_pace.h"

// The last to take a lock whose address leads here. It is written only when that changes.
static struct holder {
    const void *lock;
    const struct thread *thread;
    const void *code;
    int64_t since; // on the window's clock, or 0
} __attribute__((aligned(32))) holders[128];

#define READ(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define WRITE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

// The thread's present try.
static THREAD_LOCAL struct {
    bool is_timed;
    bool is_coarse;
    bool is_blind;
    const void *first_holder; // its code, if that is another thread
    unsigned calm_after;      // the event of the pace from which its last wait no longer counts
} attempt;

static struct holder *holder_of(const void *lock) {
    return &holders[mix(0, (uintptr_t)lock) % COUNT_OF(holders)];
}

static bool is_own(const struct holder *holder, const void *lock) {
    return READ(holder->lock) == lock && READ(holder->thread) == current_thread;
}

static void take_over(struct holder *holder, const void *lock, const void *code, int64_t since) {
    WRITE(holder->lock, lock);
    WRITE(holder->thread, current_thread);
    WRITE(holder->code, code);
    WRITE(holder->since, since);
}

static void begin(struct holder *holder, const void *lock, bool is_coarse) {
    attempt.first_holder = READ(holder->lock) == lock && !is_own(holder, lock) ? READ(holder->code) : NULL;
    attempt.is_coarse = is_coarse;
    attempt.is_blind = false;
    attempt.is_timed = team_begin_wait(is_coarse ? TEAM_QUEUING | TEAM_COARSE : TEAM_QUEUING);
}

// Less is what it takes to fetch a free lock from another core.
enum { LEAST_WAIT_TICKS = 1000 };

// The last holder answers for the time since it took the lock, and the first for the rest. The one with more is named.
static const void *chief_holder(const struct holder *last, int64_t began, int64_t now) {
    bool is_first = attempt.first_holder && (!last->code || last->since - began > now - last->since);
    return is_first ? attempt.first_holder : last->code;
}

// The thread has the lock now, which another may have had. With no routine, the wait is open already.
static void end(struct wrapped *routine, struct holder *holder, const void *lock, const void *code, void *cfa) {
    enum { CALM_EVENTS = 1024 };
    struct holder last = {READ(holder->lock), READ(holder->thread), READ(holder->code), READ(holder->since)};
    bool was_own = last.lock == lock && last.thread == current_thread;
    int64_t waited = attempt.is_timed ? team_end_wait() : 0;
    if (was_own) {
        if (last.code != code)
            WRITE(holder->code, code);
        return;
    }
    if (last.lock != lock)
        last = (struct holder){0};
    int64_t now = attempt.is_timed && attempt.is_coarse && !waited ? 0 : window_clock();
    take_over(holder, lock, code, now);
    attempt.calm_after = team_pace.events + CALM_EVENTS;
    if (attempt.is_blind && last.since && now > last.since)
        team_add_wait(TEAM_QUEUING, waited = now - last.since);
    const void *chief = chief_holder(&last, now - waited, now);
    if (!routine && chief && current_thread->waits.node)
        holder_name(current_thread, current_thread->waits.node, chief, waited);
    else if (routine && waited >= LEAST_WAIT_TICKS)
        wait_ended(routine, XF_CAUSE_LOCK, now - waited, chief, cfa);
}

static inline void ask(const void *section) {
    struct holder *holder = holder_of(section);
    bool is_rapid = pace_is_rapid(), is_calm = (int)(attempt.calm_after - team_pace.events) <= 0;
    if (is_rapid && is_calm && is_own(holder, section)) {
        attempt.calm_after = team_pace.events;
        attempt.is_timed = false;
        attempt.is_blind = true;
        attempt.first_holder = NULL;
    } else {
        begin(holder, section, is_rapid && !is_calm);
    }
}

static inline void enter(struct wrapped *routine, const void *section, const void *code, void *cfa) {
    struct holder *holder = holder_of(section);
    if (attempt.is_timed || !is_own(holder, section))
        end(routine, holder, section, code, cfa);
    else if (READ(holder->code) != code)
        WRITE(holder->code, code);
}

void section_ask(const void *section) {
    if (current_thread)
        ask(section);
}

void section_enter(struct wrapped *routine, const void *section, const void *code, void *cfa) {
    if (current_thread)
        enter(routine, section, code, cfa);
}

void turn_end(struct wrapped *routine, void *cfa) {
    int64_t waited = team_end_wait();
    if (waited >= LEAST_WAIT_TICKS)
        wait_ended(routine, XF_CAUSE_LOCK, window_clock() - waited, (void *)strip_signature(((uintptr_t *)cfa)[-1]),
                   cfa);
}

// Those that take no argument have one lock in each runtime, which their own address stands for.
#define SECTION(name, section)                                                                                         \
    EXPORT void name(void *argument) {                                                                                 \
        const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_##name, __builtin_return_address(0));           \
        __typeof__(&name) next = OPENMP_NEXT(runtime, name);                                                           \
        if (runtime->is_llvm || !current_thread)                                                                       \
            return next(argument);                                                                                     \
        ask(section);                                                                                                  \
        next(argument);                                                                                                \
        enter(OPENMP_ROUTINE(#name), section, __builtin_return_address(0), ANCHOR());                                  \
        KEEP_FRAME();                                                                                                  \
    }

SECTION(GOMP_critical_start, next)
SECTION(GOMP_critical_name_start, argument)
SECTION(GOMP_atomic_start, next)

// A program may have a lock for each of a million elements, and threads that noted them all would fight over the table.
// So at a rapid pace they note only a lock that is there already, as is one that has been waited for.
static inline void note_free_lock(const void *lock, const void *code) {
    struct holder *holder = holder_of(lock);
    if (!pace_is_rapid())
        take_over(holder, lock, code, window_clock());
    else if (READ(holder->lock) == lock && READ(holder->code) != code)
        take_over(holder, lock, code, 0);
}

// Unless waits come fast, each is recorded from its start, so that a deadlock shows where it is.
static __attribute__((noinline)) void wait_for_lock(struct wrapped *routine, void (*set)(void *), void *lock,
                                                    const void *code, void *cfa) {
    struct holder *holder = holder_of(lock);
    if (is_own(holder, lock))
        WRITE(holder->thread, NULL); // another has taken it since, at the same place
    bool is_rapid = pace_is_rapid(), is_open = !is_rapid && wait_begin(routine, XF_CAUSE_LOCK, 0, cfa);
    begin(holder, lock, is_rapid);
    set(lock);
    end(is_open ? NULL : routine, holder, lock, code, cfa);
    if (is_open)
        wait_end();
}

// A process that is not measured, or whose libomp serves another tool, makes the very calls that it would without Pat.
#define LOCK(wrapper, set, test)                                                                                       \
    EXPORT void wrapper(void *lock) {                                                                                  \
        const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_##set, __builtin_return_address(0));            \
        void (*next)(void *) = runtime->entries[ENTRY_##set];                                                          \
        int (*try)(void *) = runtime->entries[ENTRY_##test];                                                           \
        if (!current_thread || !try || (runtime->is_llvm && !ompt_is_pats))                                            \
            return next(lock);                                                                                         \
        if (try(lock))                                                                                                 \
            note_free_lock(lock, __builtin_return_address(0));                                                         \
        else                                                                                                           \
            wait_for_lock(OPENMP_ROUTINE(#set), next, lock, __builtin_return_address(0), ANCHOR());                    \
        KEEP_FRAME();                                                                                                  \
    }

// Code for OpenMP 2.5 has another layout of these, and is left to reach its own version. libomp calls its one VERSION.
#define NEST_LOCK(set, test)                                                                                           \
    LOCK(set##_gnu_new, set, test)                                                                                     \
    LOCK(set##_llvm_new, set, test)                                                                                    \
    __asm__(".symver " #set "_gnu_new, " #set "@@OMP_3.0\n.symver " #set "_llvm_new, " #set "@VERSION");

LOCK(omp_set_lock, omp_set_lock, omp_test_lock)
LOCK(omp_set_lock_, omp_set_lock_, omp_test_lock_)
NEST_LOCK(omp_set_nest_lock, omp_test_nest_lock)
NEST_LOCK(omp_set_nest_lock_, omp_test_nest_lock_)
