// A launcher kills the whole job as soon as one rank dies, so the first to fail stays alive until the others
// have been heard. With no daemon and no message, they meet in the folder atp of the experiment:
//
//   first              made by the first rank to fail, which then runs pat-stack --crash
//   stack.RANK.PID     each process's own stack; sampler/stacks/saved.go reads it
//   core.RANK.PID      a folder, by which pat-stack asks for a core; it is renamed dumped.RANK.PID
//   done               the others may go
//
// pat-stack signals the ranks on its own node. Those elsewhere look for `first` at a sample.
#include "signal/postmortem.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interpose.h"
#include "base/text.h"
#include "control/raw_file.h"
#include "job/command.h"
#include "job/directory.h"
#include "job/settings.h"
#include "store/arguments.h"
#include "store/message.h"
#include "thread/thread.h"
#include "unwind/generated.h"

// A handler may have little stack, and only one thread at a time uses this.
static struct workspace {
    struct unwinder unwinder;
    char paths[2][PATH_MAX];
    struct space text;
    struct space code; // the record of a Python frame
    size_t length;
} * work;

static struct lock lock;
static long first_pid;
static bool has_mpi;
static bool has_reported;

static void after_fork_in_child(void) {
    lock.held = false;
    has_reported = false;
}

bool postmortem_start(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
    first_pid = SYSTEM(getpid, 0);
    has_mpi = NEXT_NAMED("PMPI_Init") != NULL;
    forget_failed_look_up();
    return (work = map_memory(sizeof *work));
}

// A rank may outlive the failure of a program that it started, and may end one on purpose.
static bool is_rank(void) {
    return store->pid == first_pid && (process_is_first() || has_mpi);
}

static void walk(const struct failure *failure) {
    uintptr_t registers[REGISTER_COUNT];
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers[i] = failure->registers[i];
    struct stack_range own = current_thread ? current_thread->stack : (struct stack_range){0};
    if (failure->is_overflow && registers[REGISTER_STACK] < own.low)
        own.low = registers[REGISTER_STACK];
    // After a call through a wild pointer, the place to show is the call.
    if (failure->signal == SIGSEGV && failure->address == registers[REGISTER_PC] && !module_at(failure->address) &&
        is_readable(registers[REGISTER_STACK]))
        registers_before_call(registers);
    unwind(&work->unwinder, registers, own, MAX_FRAMES - 1);
}

static xf_code code_at(uintptr_t address) {
    return module_code(module_at(address), address);
}

bool postmortem_is_inside(const struct failure *inner, const struct failure *outer) {
    lock_take(&lock);
    walk(inner);
    const struct frame *frames = work->unwinder.frames;
    bool is_inside = false;
    for (unsigned i = 1; i < work->unwinder.frame_count; i++)
        is_inside |= frames[i - 1].cfa == outer->handler_cfa && frames[i].code == code_at(outer->handler_return - 1);
    lock_release(&lock);
    return is_inside;
}

bool postmortem_is_in_abort(const struct failure *failure) {
    const unsigned deepest = 5, longest_abort = 512;
    lock_take(&lock);
    walk(failure);
    bool is_in_abort = false;
    for (unsigned i = 0; i < work->unwinder.frame_count && i < deepest; i++)
        is_in_abort |= work->unwinder.frames[i].code - code_at((uintptr_t)NEXT(abort)) < longest_abort;
    lock_release(&lock);
    return is_in_abort;
}

static const char *shared_path(const char *name) {
    FORMAT(work->paths[0], "%s/atp/%s", experiment_directory, name);
    return work->paths[0];
}

static bool has_come(const char *name) {
    return file_is_listed(shared_path(""), name);
}

static const char *own_path(char *path, const char *name) {
    format(path, PATH_MAX, "%s/atp/%s.%u.%u", experiment_directory, name, store->pe, store->pid);
    return path;
}

static bool create(const char *path, size_t length) {
    long file = SYSTEM(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, arguments_file_mode(path));
    if (file < 0)
        return false;
    bool is_written = SYSTEM(write, file, work->text.start, length) == (long)length;
    return SYSTEM(close, file) == 0 && is_written;
}

bool postmortem_is_wanted(bool is_tick) {
    static uint64_t next_look_ns;
    if (has_reported || !*experiment_directory || store->pe_count == 1)
        return false;
    if (is_tick) {
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        if (now < next_look_ns || !is_rank())
            return false;
        // The whole job asks the file system about a thousand times a second at most.
        next_look_ns = now + SECOND + (uint64_t)store->pe_count * MILLISECOND;
    }
    lock_take(&lock);
    bool is_wanted = file_is_listed(experiment_directory, "atp") && has_come("first") && !has_come("done");
    lock_release(&lock);
    return is_wanted;
}

__attribute__((format(printf, 1, 2))) static void put(const char *pattern, ...) {
    enum { LONGEST_PART = 2 * PATH_MAX, LONGEST_TEXT = 64 << 20 };
    char *text = space_grow(&work->text, work->length + LONGEST_PART, LONGEST_TEXT);
    if (!text)
        return;
    va_list arguments;
    va_start(arguments, pattern);
    format_list(text + work->length, LONGEST_PART, pattern, arguments);
    va_end(arguments);
    work->length += text_length(text + work->length);
}

static void put_bytes(const uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < 2 * count; i++)
        put("%lx", (unsigned long)(bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf));
}

static void put_module(struct module *module) {
    const struct xf_module *record = module->record;
    put("module %u ", record->number);
    put_bytes(record->build_id, record->build_id_size);
    put(" %s\n", record->path);
}

static void put_generated_name(xf_code code) {
    size_t length = generated_name(code, work->paths[0], PATH_MAX);
    if (!length)
        return;
    put("generated ");
    put_bytes((const uint8_t *)work->paths[0], length);
    put("\n");
}

static void put_python_code(const struct python_frame *frame) {
    enum { LONGEST_CODE = 16 << 20 };
    size_t size = python_reader->describe(frame, NULL, 0);
    uint8_t *record = size ? space_grow(&work->code, size, LONGEST_CODE) : NULL;
    if (!record)
        return;
    python_reader->describe(frame, (struct xf_python_code *)record, size);
    put("code ");
    put_bytes(record, size);
    put("\n");
}

static void put_python(const struct python_stack *stack) {
    for (const struct python_frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
        const struct python_frame *first = stack->frames;
        while (first->key != frame->key)
            first++;
        if (first == frame)
            put_python_code(frame);
        put("python %lu %u %u\n", frame->key, frame->offset, frame->host);
    }
}

static bool save(const struct failure *failure) {
    struct utsname system = {0};
    SYSTEM(uname, &system);
    walk(failure);
    work->length = 0;
    put("process %u %u %u %s\n", store->pe, store->pe_count, store->pid, system.nodename);
    put("role %s\n", !is_rank() ? "child" : has_mpi ? "mpi" : "first");
    if (failure->is_abort)
        put("abort %u\n", (unsigned)failure->code);
    else if (failure->signal)
        put("signal %u %u %lu %u\n", (unsigned)failure->signal, (unsigned)failure->code, failure->address,
            (unsigned)failure->is_overflow);
    modules_each(put_module);
    for (unsigned i = 0; i < work->unwinder.frame_count; i++) {
        xf_code code = work->unwinder.frames[i].code;
        put("frame %lu %lu\n", code >> XF_MODULE_SHIFT, code & ((1ul << XF_MODULE_SHIFT) - 1));
        put_generated_name(code);
    }
    put_python(&work->unwinder.python);
    put("end %u\n", (unsigned)(work->unwinder.python.cut ?: work->unwinder.cut));
    SYSTEM(mkdirat, AT_FDCWD, shared_path(""), 0777);
    return create(own_path(work->paths[0], "stack"), work->length);
}

// Unlike fork, this runs no handler of the program's, and the child's end sends no SIGCHLD.
static long copy_process(void) {
    return SYSTEM(clone, 0, 0, 0, 0, 0);
}

// A copy dumps the core, so that the launcher sees no death yet.
static void dump_core_if_asked(void) {
    if (!has_come(base_name(own_path(work->paths[1], "core"))))
        return;
    own_path(work->paths[0], "core");
    long child = copy_process();
    if (child == 0) {
        SYSTEM(chdir, work->paths[0]);
        NEXT(sigaction)(SIGABRT, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        restore_signals(~SIGNAL_BIT(SIGABRT));
        SYSTEM(kill, SYSTEM(getpid, 0), SIGABRT);
        SYSTEM(exit_group, 1);
    }
    if (child > 0)
        SYSTEM(wait4, child, 0, __WALL);
    SYSTEM(renameat, AT_FDCWD, work->paths[0], AT_FDCWD, own_path(work->paths[1], "dumped"));
}

static void forgo_core(void) {
    struct rlimit none = {0, 0};
    SYSTEM(prlimit64, 0, RLIMIT_CORE, &none, 0);
}

// A SIGTERM to the rank's group must not end it, but the end of the rank must.
static void prepare_merger(void) {
    SYSTEM(setpgid, 0, 0);
    SYSTEM(prctl, PR_SET_PDEATHSIG, SIGKILL);
}

static void lead(uint64_t deadline) {
    int status = 0;
    pid_t merger = command_start("pat-stack", "--crash", own_path(work->paths[1], "stack"), prepare_merger);
    while (merger > 0 && SYSTEM(wait4, merger, &status, WNOHANG) == 0) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline)
            SYSTEM(kill, merger, SIGKILL);
        dump_core_if_asked();
        sleep_ns(5 * MILLISECOND);
    }
    if (merger < 0 || status != 0)
        warn("the stacks are kept but not yet shown; run pat-stack %s", experiment_directory);
    if (is_rank())
        create(shared_path("done"), 0);
    if (text_equal(environment("ATP_MAX_CORES") ?: "", "0"))
        forgo_core();
}

static bool is_told_to_end(void) {
    signal_mask pending = 0;
    SYSTEM(rt_sigpending, &pending, sizeof pending);
    return pending & (SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGINT));
}

static void follow(const struct failure *failure, uint64_t deadline) {
    bool has_failed = failure->is_abort || (failure->signal && failure->signal != SIGTERM);
    if (has_come("done")) {
        if (has_failed)
            warn("this rank has failed too; pat-stack %s shows where", experiment_directory);
    } else {
        while (!has_come("done") && clock_ns(CLOCK_MONOTONIC) < deadline) {
            dump_core_if_asked();
            sleep_ns((10 + (uint64_t)store->pe_count / 4) * MILLISECOND);
        }
        // The first rank must be the first to die too, since the job takes its exit status.
        for (int i = 0; i < 200 && failure->signal != SIGTERM && !is_told_to_end(); i++)
            sleep_ns(10 * MILLISECOND);
    }
    forgo_core();
}

void postmortem_report(const struct failure *failure) {
    if ((failure->signal == SIGTERM && !is_rank()) || !raw_file_attach())
        return;
    // Other threads that fail wait here, and so do not end the process too soon.
    lock_take(&lock);
    if (!has_reported) {
        has_reported = true;
        uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + settings.report_timeout_ns;
        bool is_asked = !failure->signal && !failure->is_abort;
        if (!save(failure))
            warn("cannot save this rank's stack in %s", shared_path(""));
        else if (!is_asked && (!is_rank() || create(shared_path("first"), 0)))
            lead(deadline);
        else
            follow(failure, deadline);
    }
    lock_release(&lock);
}
