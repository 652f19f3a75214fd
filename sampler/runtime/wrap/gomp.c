// GCC's libgomp tells a tool nothing, so Pat stands in front of it and puts its own function
// around each body. libomp has the same entry points; there OMPT does the measuring (ompt.c).
#include <pthread.h>

#include "base/interpose.h"
#include "wrap/ompt.h"
#include "wrap/openmp.h"
#include "wrap/openmp_x86.h"
#include "wrap/team.h"

typedef void body_function(void *data);

struct region {
    // GOMP_parallel_reductions reads the first word of the data, and so finds this copy.
    uintptr_t first_word;
    body_function *body;
    void *data;
    const struct openmp_runtime *runtime;
    pthread_t starter;
    xf_id node;
};

static void run_body(void *argument) {
    const struct region *region = argument;
    int (*team_size)(void) = region->runtime->entries[ENTRY_omp_get_num_threads];
    team_openmp = region->runtime;
    team_join(region->node, (unsigned)team_size(), region->starter == pthread_self());
    region->body(region->data);
    team_leave();
}

// libgomp copies a task's data and writes into it, so the body cannot travel with the data. Instead
// each body gets a stub of its own, which passes on its index in this table.
static body_function *task_bodies[TASK_STUBS];

void gomp_run_task(void *data, unsigned stub) {
    if (team_is_in_task()) {
        task_bodies[stub](data);
        return;
    }
    bool was_attached = team_set_attached(true);
    team_set_in_task(true);
    task_bodies[stub](data);
    team_set_in_task(false);
    team_set_attached(was_attached);
}

static body_function *stub_for(body_function *body) {
    const unsigned most_tries = 32;
    for (uint64_t try = 0, hash = mix(0, (uintptr_t)body); try < most_tries; try++) {
        unsigned stub = (unsigned)((hash + try) % TASK_STUBS);
        body_function *held = __atomic_load_n(&task_bodies[stub], __ATOMIC_ACQUIRE);
        if (!held)
            __atomic_compare_exchange_n(&task_bodies[stub], &held, body, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
        if (!held || held == body)
            return (body_function *)(gomp_task_stubs + stub * TASK_STUB_SIZE);
    }
    return body;
}

// The arguments after a body and its data.
#define REST_4(each) each(a), each(b)
#define REST_5(each) REST_4(each), each(c)
#define REST_7(each) REST_5(each), each(d), each(e)
#define REST_8(each) REST_7(each), each(f)
#define REST_10(each) REST_8(each), each(g), each(h)
#define REST_11(each) REST_10(each), each(i)
#define DECLARED(name) long name
#define PASSED(name) name

#define REGION(name, count)                                                                                            \
    EXPORT long name(body_function *body, void *data, REST_##count(DECLARED)) {                                        \
        const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_##name, body);                                  \
        __typeof__(&name) next = runtime->entries[ENTRY_##name];                                                       \
        if (runtime->is_llvm) {                                                                                        \
            ompt_announce(body, __builtin_dwarf_cfa());                                                                \
            return next(body, data, REST_##count(PASSED));                                                             \
        }                                                                                                              \
        uintptr_t first_word = ENTRY_##name == ENTRY_GOMP_parallel_reductions ? *(uintptr_t *)data : 0;                \
        xf_id node = team_find_region(body, __builtin_dwarf_cfa());                                                    \
        struct region region = {first_word, body, data, runtime, pthread_self(), node};                                \
        const struct openmp_runtime *outer = team_openmp;                                                              \
        team_start(node);                                                                                              \
        long result = next(run_body, &region, REST_##count(PASSED));                                                   \
        team_end();                                                                                                    \
        team_openmp = outer;                                                                                           \
        return result;                                                                                                 \
    }

#define TASK(name, count)                                                                                              \
    EXPORT void name(body_function *body, void *data, REST_##count(DECLARED)) {                                        \
        const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_##name, body);                                  \
        __typeof__(&name) next = runtime->entries[ENTRY_##name];                                                       \
        next(runtime->is_llvm ? body : stub_for(body), data, REST_##count(PASSED));                                    \
    }

// One argument at most, in a register: it is passed on whether the function takes it or not.
#define WAIT(name)                                                                                                     \
    EXPORT long name(long argument) {                                                                                  \
        const struct openmp_runtime *runtime = openmp_runtime_of(ENTRY_##name, __builtin_return_address(0));           \
        __typeof__(&name) next = runtime->entries[ENTRY_##name];                                                       \
        if (runtime->is_llvm || team_is_in_task())                                                                     \
            return next(argument);                                                                                     \
        bool was_waiting = team_set_waiting(true);                                                                     \
        long result = next(argument);                                                                                  \
        team_set_waiting(was_waiting);                                                                                 \
        return result;                                                                                                 \
    }

#define OTHER(name)
#include "wrap/openmp.def"
