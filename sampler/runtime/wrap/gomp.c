// GCC's libgomp tells a tool nothing, so Pat stands in front of it and puts its own function
// around each body. libomp has the same entry points; there OMPT does the measuring (ompt.c).
#include "base/interpose.h"
#include "thread/thread.h"
#include "wrap/gomp_tasks.h"
#include "wrap/ompt.h"
#include "wrap/openmp.h"
#include "wrap/openmp_locks.h"
#include "wrap/team.h"

static void start_region(struct gomp_region *region, const struct openmp_runtime *runtime, body_function *body,
                         void *data, void *cfa) {
    *region = (struct gomp_region){0, body, data, runtime, team_openmp, pthread_self(), team_find_region(body, cfa)};
    team_start(region->node);
}

static void join_region(const struct gomp_region *region) {
    int (*team_size)(void) = region->runtime->entries[ENTRY_omp_get_num_threads];
    team_openmp = region->runtime;
    team_join(region->node, team_size ? (unsigned)team_size() : 1, region->starter == pthread_self());
}

static void end_region(const struct gomp_region *region) {
    team_end();
    team_openmp = region->outer_runtime;
}

static void run_body(void *argument) {
    const struct gomp_region *region = argument;
    join_region(region);
    region->body(region->data);
    team_set_state(TEAM_DONE);
}

// libgomp runs the teams of a league one after another, in the thread that meets it.
EXPORT void GOMP_teams_reg(body_function *body, void *data, unsigned teams, unsigned thread_limit, unsigned flags) {
    const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_GOMP_teams_reg, body);
    if (runtime->is_llvm) {
        ompt_announce(body, ANCHOR());
        return OPENMP_NEXT(runtime, GOMP_teams_reg)(body, data, teams, thread_limit, flags);
    }
    struct gomp_region region;
    start_region(&region, runtime, body, data, ANCHOR());
    join_region(&region);
    OPENMP_NEXT(runtime, GOMP_teams_reg)(body, data, teams, thread_limit, flags);
    end_region(&region);
}

// Before GCC 4.9, the thread that starts a team calls the body itself, between GOMP_parallel_start and _end.
// This is the region that it starts at a depth; NULL in a thread that is not measured, or too deep.
static struct gomp_region *started_at(unsigned depth) {
    return current_thread && depth < MAX_TEAM_DEPTH ? &current_thread->teams.started[depth] : NULL;
}

static unsigned present_depth(void) {
    return current_thread ? current_thread->teams.depth : 0;
}

EXPORT void GOMP_parallel_end(void) {
    const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_GOMP_parallel_end, __builtin_return_address(0));
    const struct gomp_region *region = runtime->is_llvm ? NULL : started_at(present_depth() - 1);
    if (runtime->is_llvm)
        return OPENMP_NEXT(runtime, GOMP_parallel_end)();
    team_set_state(TEAM_DONE);
    OPENMP_NEXT(region && region->runtime ? region->runtime : runtime, GOMP_parallel_end)();
    if (region)
        end_region(region);
    else
        team_end();
}

// A target region that runs on the host is a task. For a device, its body is the name of the code to run there.
EXPORT void GOMP_target_ext(int device, body_function *body, size_t count, void *addresses, void *sizes, void *kinds,
                            unsigned flags, void *dependences, void *more) {
    enum { HOST = -2 };
    const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_GOMP_target_ext, body);
    int (*count_devices)(void) = runtime->entries[ENTRY_omp_get_num_devices];
    body_function *stub = device == HOST || (count_devices && count_devices() == 0) ? gomp_stub_for(body) : body;
    bool waits = stub != body && dependences && team_begin_brief_wait(TEAM_WAITING);
    OPENMP_NEXT(runtime, GOMP_target_ext)(device, stub, count, addresses, sizes, kinds, flags, dependences, more);
    if (waits)
        team_end_wait();
}

// These take an index for each loop of a nest, and nothing tells how many that is. What is read beyond them is ignored.
#define DOACROSS(name)                                                                                                 \
    EXPORT __attribute__((no_sanitize_address)) void name(long first, ...) {                                           \
        long more[32];                                                                                                 \
        va_list list;                                                                                                  \
        va_start(list, first);                                                                                         \
        for (size_t i = 0; i < COUNT_OF(more); i++)                                                                    \
            more[i] = va_arg(list, long);                                                                              \
        va_end(list);                                                                                                  \
        __typeof__(&name) next = OPENMP_NEXT(openmp_runtime_of(ENTRY_##name, __builtin_return_address(0)), name);      \
        bool waits = team_begin_brief_wait(TEAM_QUEUING);                                                              \
        next(first, EIGHT(more), EIGHT(more + 8), EIGHT(more + 16), EIGHT(more + 24));                                 \
        if (waits)                                                                                                     \
            turn_end(OPENMP_ROUTINE(#name), ANCHOR());                                                                 \
        KEEP_FRAME();                                                                                                  \
    }
#define EIGHT(at) (at)[0], (at)[1], (at)[2], (at)[3], (at)[4], (at)[5], (at)[6], (at)[7]

DOACROSS(GOMP_doacross_wait)
DOACROSS(GOMP_doacross_ull_wait)

// The arguments after the first two. One that is passed in a register may be passed to a function that takes none.
#define REST_1(each)
#define REST_2(each)
#define REST_3(each) , each(a)
#define REST_4(each) REST_3(each), each(b)
#define REST_5(each) REST_4(each), each(c)
#define REST_6(each) REST_5(each), each(d)
#define REST_7(each) REST_6(each), each(e)
#define REST_8(each) REST_7(each), each(f)
#define REST_10(each) REST_8(each), each(g), each(h)
#define REST_11(each) REST_10(each), each(i)
#define DECLARED(name) long name
#define PASSED(name) name

#define REGION(name, count)                                                                                            \
    EXPORT long name(body_function *body, void *data REST_##count(DECLARED)) {                                         \
        const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_##name, body);                                  \
        if (runtime->is_llvm) {                                                                                        \
            ompt_announce(body, ANCHOR());                                                                             \
            return OPENMP_NEXT(runtime, name)(body, data REST_##count(PASSED));                                        \
        }                                                                                                              \
        struct gomp_region region;                                                                                     \
        start_region(&region, runtime, body, data, ANCHOR());                                                          \
        if (ENTRY_##name == ENTRY_GOMP_parallel_reductions)                                                            \
            region.first_word = *(uintptr_t *)data;                                                                    \
        long result = OPENMP_NEXT(runtime, name)(run_body, &region REST_##count(PASSED));                              \
        end_region(&region);                                                                                           \
        return result;                                                                                                 \
    }

#define START(name, count)                                                                                             \
    EXPORT void name(body_function *body, void *data REST_##count(DECLARED)) {                                         \
        const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_##name, body);                                  \
        struct gomp_region *region = runtime->is_llvm ? NULL : started_at(present_depth());                            \
        if (runtime->is_llvm)                                                                                          \
            ompt_announce(body, ANCHOR());                                                                             \
        else if (!region)                                                                                              \
            team_start(0);                                                                                             \
        if (!region)                                                                                                   \
            return OPENMP_NEXT(runtime, name)(body, data REST_##count(PASSED));                                        \
        start_region(region, runtime, body, data, ANCHOR());                                                           \
        OPENMP_NEXT(runtime, name)(run_body, region REST_##count(PASSED));                                             \
        join_region(region);                                                                                           \
    }

// A task that cannot be put off waits inside the call for those that it depends on, and a taskloop for its own.
#define TASK(name, count)                                                                                              \
    EXPORT void name(body_function *body, void *data REST_##count(DECLARED)) {                                         \
        enum { HAS_DEPENDENCES = 8 };                                                                                  \
        const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_##name, body);                                  \
        body_function *stub = runtime->is_llvm ? body : gomp_stub_for(body);                                           \
        bool may_wait = stub != body && (ENTRY_##name != ENTRY_GOMP_task || e & HAS_DEPENDENCES);                      \
        bool waits = may_wait && team_begin_brief_wait(TEAM_WAITING);                                                  \
        OPENMP_NEXT(runtime, name)(stub, data REST_##count(PASSED));                                                   \
        if (waits)                                                                                                     \
            team_end_wait();                                                                                           \
    }

#define TIMED(name, count, begin, end)                                                                                 \
    EXPORT long name(long first, long second REST_##count(DECLARED)) {                                                 \
        const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_##name, __builtin_return_address(0));           \
        if (!(begin))                                                                                                  \
            return OPENMP_NEXT(runtime, name)(first, second REST_##count(PASSED));                                     \
        long result = OPENMP_NEXT(runtime, name)(first, second REST_##count(PASSED));                                  \
        end;                                                                                                           \
        return result;                                                                                                 \
    }

#define BARRIER(name) TIMED(name, 1, !runtime->is_llvm && team_begin_wait(TEAM_WAITING), team_end_wait())
#define WAIT(name, count) TIMED(name, count, team_begin_brief_wait(TEAM_WAITING), team_end_wait())
#define TURN(name, count)                                                                                              \
    TIMED(name, count, team_begin_brief_wait(TEAM_QUEUING), turn_end(OPENMP_ROUTINE(#name), ANCHOR()))
#define OTHER(name)
#include "wrap/openmp.def"
