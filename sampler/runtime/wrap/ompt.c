// OMPT names a region only by a return address, which after a tail call is not even in the right
// function. So the entry points announce the body first, and OMPT tells of all that follows.
// The types and numbers here are those of the OpenMP 5 specification.
#include "wrap/ompt.h"

#include "base/interpose.h"
#include "wrap/openmp.h"
#include "wrap/openmp_x86.h"
#include "wrap/team.h"

typedef uint64_t ompt_data;
typedef void *ompt_lookup(const char *name);

struct ompt_tool {
    int (*initialize)(ompt_lookup *lookup, int device, ompt_data *tool);
    void (*finalize)(ompt_data *tool);
    ompt_data data;
};

enum { ON_PARALLEL_BEGIN = 3, ON_PARALLEL_END, ON_TASK_SCHEDULE = 6, ON_IMPLICIT_TASK, ON_SYNC_REGION_WAIT = 16 };
enum { SCOPE_BEGIN = 1, TASK_INITIAL = 1 };
enum { BARRIER = 1, BARRIER_IMPLICIT, BARRIER_IMPLICIT_PARALLEL = 9 };

// What Pat keeps in a task's data. An explicit task's is 0.
enum { IMPLICIT_TASK = 1 };

static THREAD_LOCAL xf_id announced;
static THREAD_LOCAL bool is_in_closing_barrier;

void ompt_announce(const void *body, void *cfa) {
    announced = team_find_region(body, cfa);
}

void *ompt_before_fork_call(const void *body, void *cfa) {
    ompt_announce(body, cfa);
    return openmp_runtime_of(ENTRY___kmpc_fork_call, body)->entries[ENTRY___kmpc_fork_call];
}

static void on_parallel_begin(ompt_data *task, const void *frame, ompt_data *parallel) {
    (void)task;
    (void)frame;
    *parallel = announced;
    team_start(announced);
    announced = 0;
}

static void on_implicit_task(int endpoint, ompt_data *parallel, ompt_data *task, unsigned size, unsigned index,
                             int flags) {
    if (endpoint == SCOPE_BEGIN)
        *task = IMPLICIT_TASK;
    if (flags & TASK_INITIAL)
        return;
    is_in_closing_barrier = false;
    if (endpoint == SCOPE_BEGIN)
        team_join((xf_id)*parallel, size, index == 0);
    else
        team_leave();
}

// A worker hears that the closing barrier is over only when its next region begins, with no region
// given. Before OpenMP 5.1 that barrier has no kind of its own, but it alone has no address.
static void on_wait(int kind, int endpoint, ompt_data *parallel, ompt_data *task, const void *code) {
    (void)task;
    if (team_is_in_task())
        return;
    if (endpoint == SCOPE_BEGIN && (kind == BARRIER_IMPLICIT_PARALLEL || (kind <= BARRIER_IMPLICIT && !code))) {
        is_in_closing_barrier = true;
        team_leave();
    } else if (endpoint == SCOPE_BEGIN) {
        team_set_waiting(true);
    } else if (parallel) {
        team_set_waiting(false);
        team_set_attached(true);
    }
}

static void on_task_schedule(ompt_data *prior, int status, ompt_data *next) {
    (void)prior;
    (void)status;
    bool is_explicit = next && *next != IMPLICIT_TASK;
    if (next && team_set_in_task(is_explicit) != is_explicit)
        team_set_attached(is_explicit || !is_in_closing_barrier);
}

static int initialize(ompt_lookup *lookup, int device, ompt_data *tool) {
    (void)device;
    (void)tool;
    int (*set_callback)(int event, void *callback) = lookup("ompt_set_callback");
    if (!set_callback)
        return false;
    set_callback(ON_PARALLEL_BEGIN, on_parallel_begin);
    set_callback(ON_PARALLEL_END, team_end);
    set_callback(ON_IMPLICIT_TASK, on_implicit_task);
    set_callback(ON_SYNC_REGION_WAIT, on_wait);
    set_callback(ON_TASK_SCHEDULE, on_task_schedule);
    return true;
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
