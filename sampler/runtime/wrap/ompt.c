// OMPT names a region only by a return address, which after a tail call is not even in the right
// function. So the entry points announce the body first, and OMPT tells of all that follows.
// The types and numbers here are those of the OpenMP 5 specification.
#include "wrap/ompt.h"

#include "base/interpose.h"
#include "device/target.h"
#include "thread/thread.h"
#include "wrap/openmp.h"
#include "wrap/openmp_locks.h"
#include "wrap/openmp_stubs.h"
#include "wrap/team.h"

typedef uint64_t ompt_data;
typedef void *ompt_lookup(const char *name);

struct ompt_tool {
    int (*initialize)(ompt_lookup *lookup, int device, ompt_data *tool);
    void (*finalize)(ompt_data *tool);
    ompt_data data;
};

enum { ON_PARALLEL_BEGIN = 3, ON_PARALLEL_END, ON_TASK_SCHEDULE = 6, ON_IMPLICIT_TASK, ON_SYNC_REGION_WAIT = 16 };
enum { ON_MUTEX_ACQUIRE = 26, ON_MUTEX_ACQUIRED };
enum { SCOPE_BEGIN = 1, TASK_INITIAL = 1 };
enum { BARRIER = 1, BARRIER_IMPLICIT, TASKWAIT = 5, TASKGROUP, BARRIER_IMPLICIT_PARALLEL = 9, BARRIER_TEAMS };
enum { MUTEX_CRITICAL = 5, MUTEX_ATOMIC };

// A region's data is its node, or one of these. libomp has regions that the program did not write: one holds the hidden
// helper threads for their whole life, and one lies around the body of each team of a league.
#define HELPERS ((ompt_data)1 << 32)
#define INSIDE_LEAGUE ((ompt_data)2 << 32)

bool ompt_is_pats;

static THREAD_LOCAL ompt_data announced;
static THREAD_LOCAL bool is_announced;
static THREAD_LOCAL uint64_t ignored; // a bit for each region that the thread has started, the innermost lowest

static void announce(ompt_data region) {
    announced = region;
    is_announced = true;
}

void ompt_announce(const void *body, void *cfa) {
    announce(team_find_region(body, cfa));
}

static bool is_inside(const struct openmp_runtime *runtime, const void *code) {
    return (uintptr_t)code >= runtime->start && (uintptr_t)code < runtime->end;
}

void *ompt_before_fork(const void *body, void *cfa, unsigned which) {
    static const enum openmp_entry entries[] = {[FORK_CALL] = ENTRY___kmpc_fork_call,
                                                [FORK_CALL_IF] = ENTRY___kmpc_fork_call_if,
                                                [FORK_TEAMS] = ENTRY___kmpc_fork_teams};
    const struct openmp_runtime *runtime = openmp_runtime_of(entries[which], body);
    bool is_passed_on = is_announced && is_inside(runtime, (void *)strip_signature(((uintptr_t *)cfa)[-1]));
    if (!is_passed_on)
        announce(is_inside(runtime, body) ? HELPERS : team_find_region(body, cfa));
    return runtime->entries[entries[which]];
}

// With no announcement, the call names the region. Its if clause is false, or libomp is linked statically.
static void on_parallel_begin(ompt_data *task, const void *frame, ompt_data *parallel, unsigned size, int flags,
                              const char *code) {
    (void)task;
    (void)frame;
    (void)size;
    (void)flags;
    *parallel = is_announced ? announced : code ? team_find_region(code - 1, ANCHOR()) : INSIDE_LEAGUE;
    is_announced = false;
    ignored = ignored << 1 | (*parallel >= HELPERS);
    if (!(ignored & 1))
        team_start((xf_id)*parallel);
}

static void on_parallel_end(void) {
    if (!(ignored & 1))
        team_end();
    ignored >>= 1;
}

// The teams of a league run initial tasks, as a thread does outside all regions. Its index is then beyond the size.
static void on_implicit_task(int endpoint, ompt_data *parallel, ompt_data *task, unsigned size, unsigned index,
                             int flags) {
    (void)task;
    if (endpoint != SCOPE_BEGIN) {
        if (!(flags & TASK_INITIAL))
            team_set_state(TEAM_DONE);
    } else if (*parallel == HELPERS && current_thread) {
        // No other thread stands for what they do.
        current_thread->record->flags &= ~(uint32_t)XF_WORKER;
    } else if (index < size && !(index == 0 && ignored & 1)) {
        team_join((xf_id)*parallel, size, index == 0);
    }
}

// A worker hears that the closing barrier is over only when its next region begins, with no region
// given. Before OpenMP 5.1 that barrier has no kind of its own, but it alone has no address.
static void on_wait(int kind, int endpoint, ompt_data *parallel, ompt_data *task, const void *code) {
    (void)task;
    if (endpoint != SCOPE_BEGIN) {
        if (parallel)
            team_end_wait();
    } else if (kind == BARRIER_IMPLICIT_PARALLEL || kind == BARRIER_TEAMS || (kind <= BARRIER_IMPLICIT && !code)) {
        team_set_state(TEAM_DONE);
    } else if (kind == TASKWAIT || kind == TASKGROUP) {
        team_begin_brief_wait(TEAM_WAITING);
    } else {
        team_begin_wait(TEAM_WAITING);
    }
}

// A task's data is the state that it was left in. A new one's is TEAM_WORKING, which is 0. So must a running
// one's be: libomp 14 keeps a copy of a worker's, and aborts at a later wait for dependences unless that is 0.
static void on_task_schedule(ompt_data *prior, int status, ompt_data *next) {
    (void)status;
    if (!prior || !next)
        return;
    *prior = team_set_state((enum team_state)(*next));
    *next = TEAM_WORKING;
}

// Locks that can be tried are left to their wrappers.
static void on_mutex_acquire(int kind, unsigned hint, unsigned implementation, const void *mutex) {
    (void)hint;
    (void)implementation;
    if (kind == MUTEX_CRITICAL || kind == MUTEX_ATOMIC)
        section_ask(mutex);
}

static void on_mutex_acquired(int kind, const void *mutex, const void *code) {
    if (kind == MUTEX_CRITICAL || kind == MUTEX_ATOMIC)
        section_enter(kind == MUTEX_ATOMIC ? OPENMP_ROUTINE("__kmpc_atomic") : OPENMP_ROUTINE("__kmpc_critical"), mutex,
                      code, ANCHOR());
    KEEP_FRAME();
}

// The threads of a large team combine their parts of a reduction inside a barrier, and that is work.
typedef void combiner(void *sum, void *part);
static THREAD_LOCAL combiner *present_combiner;

static void combine(void *sum, void *part) {
    enum team_state before = team_set_state(TEAM_WORKING);
    present_combiner(sum, part);
    team_set_state(before);
}

#define REDUCE(name)                                                                                                   \
    EXPORT int name(void *location, int thread, int count, size_t size, void *data, combiner *own, void *lock) {       \
        __typeof__(&name) next = OPENMP_NEXT(openmp_runtime_of(ENTRY_##name, __builtin_return_address(0)), name);      \
        if (!team_begin_brief_wait(TEAM_WAITING))                                                                      \
            return next(location, thread, count, size, data, own, lock);                                               \
        combiner *outer = present_combiner;                                                                            \
        present_combiner = own;                                                                                        \
        int result = next(location, thread, count, size, data, own ? combine : NULL, lock);                            \
        present_combiner = outer;                                                                                      \
        team_end_wait();                                                                                               \
        return result;                                                                                                 \
    }

REDUCE(__kmpc_reduce)
REDUCE(__kmpc_reduce_nowait)

static int initialize(ompt_lookup *lookup, int device, ompt_data *tool) {
    (void)device;
    (void)tool;
    int (*set_callback)(int event, void *callback) = lookup("ompt_set_callback");
    if (!set_callback)
        return false;
    set_callback(ON_PARALLEL_BEGIN, on_parallel_begin);
    set_callback(ON_PARALLEL_END, on_parallel_end);
    set_callback(ON_IMPLICIT_TASK, on_implicit_task);
    set_callback(ON_SYNC_REGION_WAIT, on_wait);
    set_callback(ON_TASK_SCHEDULE, on_task_schedule);
    set_callback(ON_MUTEX_ACQUIRE, on_mutex_acquire);
    set_callback(ON_MUTEX_ACQUIRED, on_mutex_acquired);
    target_listen(set_callback);
    return ompt_is_pats = true;
}

static void finalize(ompt_data *tool) {
    (void)tool;
}

// A process has one tool, and the user's own comes first. Under ThreadSanitizer libomp loads Archer.
struct ompt_tool *ompt_choose_tool(unsigned version, const char *runtime) {
    static struct ompt_tool pat = {initialize, finalize, 0};
    __typeof__(&ompt_choose_tool) next = dlsym(RTLD_NEXT, "ompt_start_tool");
    struct ompt_tool *other = next ? next(version, runtime) : NULL;
    const char *libraries = environment("OMP_TOOL_LIBRARIES");
    bool is_taken = other || (libraries && *libraries) || dlsym(RTLD_DEFAULT, "__tsan_init");
    forget_failed_look_up();
    return is_taken || !process_is_measured ? other : &pat;
}
