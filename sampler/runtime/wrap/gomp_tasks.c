// libgomp copies a task's data and writes into it, so the body cannot travel with the data. Instead each body gets a
// stub of its own, which passes on its index in a table. A program with many task constructs gets copies of the stubs.
#include "wrap/gomp_tasks.h"

#include <string.h>
#include <sys/mman.h>

#include "base/own_stack.h"
#include "store/message.h"
#include "thread/thread.h"
#include "wrap/openmp_stubs.h"
#include "wrap/team.h"

struct task_table {
    body_function *bodies[TASK_STUBS];
    const char *copied_stubs; // NULL in the first
    struct task_table *next;
} gomp_first_tasks;

struct copy {
    char stubs[TASK_STUBS * TASK_STUB_SIZE];
    char tail[TASK_STUB_SIZE];
    const struct task_table *table;
    __typeof__(&gomp_run_task) target;
};

void gomp_run_task(void *data, unsigned stub, const struct task_table *table) {
    if (!pat_team_is_waiting())
        return table->bodies[stub](data);
    enum team_state before = team_set_state(TEAM_WORKING);
    table->bodies[stub](data);
    team_set_state(before);
}

static void warn_of_no_table(void *unused) {
    (void)unused;
    warn("there is no executable memory to follow more OpenMP task constructs, so some tasks count as waiting");
}

// Of threads that add a table at once, the first wins. NULL where the system allows no new code.
static __attribute__((noinline)) struct task_table *add_table(struct task_table *last) {
    static bool has_failed;
    if (!current_thread || __atomic_load_n(&has_failed, __ATOMIC_RELAXED))
        return NULL;
    struct task_table *table = map_memory(sizeof *table), *other = NULL;
    struct copy *copy = map_memory(sizeof *copy);
    if (table && copy) {
        memcpy(copy->stubs, gomp_task_stubs, sizeof copy->stubs);
        memcpy(copy->tail, gomp_copied_tail, sizeof copy->tail);
        copy->table = table;
        copy->target = gomp_run_task;
        table->copied_stubs = copy->stubs;
        sync_code(copy, sizeof *copy);
        if (SYSTEM(mprotect, copy, sizeof *copy, PROT_READ | PROT_EXEC) == 0 &&
            __atomic_compare_exchange_n(&last->next, &other, table, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return table;
    }
    if (table)
        unmap_memory(table, sizeof *table);
    if (copy)
        unmap_memory(copy, sizeof *copy);
    if (!other && !__atomic_exchange_n(&has_failed, true, __ATOMIC_RELAXED))
        on_own_stack(warn_of_no_table, NULL);
    return other;
}

body_function *gomp_stub_for(body_function *body) {
    const unsigned most_tries = 16;
    uint64_t hash = mix(0, (uintptr_t)body);
    for (struct task_table *table = &gomp_first_tasks; table;
         table = __atomic_load_n(&table->next, __ATOMIC_ACQUIRE) ?: add_table(table)) {
        for (unsigned try = 0; try < most_tries; try++) {
            unsigned stub = (unsigned)((hash + try) % TASK_STUBS);
            body_function *held = __atomic_load_n(&table->bodies[stub], __ATOMIC_ACQUIRE);
            if (!held)
                __atomic_compare_exchange_n(&table->bodies[stub], &held, body, false, __ATOMIC_ACQ_REL,
                                            __ATOMIC_ACQUIRE);
            if (!held || held == body)
                return (body_function *)((table->copied_stubs ?: gomp_task_stubs) + stub * TASK_STUB_SIZE);
        }
    }
    return body;
}
