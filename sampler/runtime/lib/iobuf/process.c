// The library's start and end, and the calls after which a file can be reached unseen: by another process, or in
// memory.
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "calls.h"
#include "guard.h"

#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup 425
#endif

struct buffer_services runtime;
static int open_pipes;

// An allocator may call these as it starts, when dlsym must not be called yet.
static long (*next_mmap)(WORDS);
static long (*next_syscall)(long, WORDS);

static long not_there(void) {
    errno = ENOSYS;
    return -1;
}

void *next_or_stand_in(const char *symbol) {
    void *next = dlvsym(RTLD_NEXT, symbol, "GLIBC_2.2.5") ?: dlvsym(RTLD_NEXT, symbol, "GLIBC_2.4");
    next = next ?: dlvsym(RTLD_NEXT, symbol, "GLIBC_2.17");
    forget_failed_look_up();
    return next ?: (void *)not_there;
}

static void around_mpi(int step) {
    mpi_depth += step;
    files_settle(EITHER);
}

static void end(bool is_in_handler) {
    if (is_in_handler && guard_is_owner()) {
        guard_let_go();
        buffer_flush_unseen();
    }
    files_end();
}

// Another thread may open a file in between.
static void before_fork(void) {
    files_pause(1);
    files_stand_aside("fork");
}

static void after_fork(void) {
    files_pause(-1);
}

static void in_child(void) {
    files_restart();
    after_fork();
}

// Their requests reach the kernel by no call of libc's.
static bool has_ring(void) {
    bool has = dlsym(RTLD_DEFAULT, "io_uring_queue_init") || dlsym(RTLD_DEFAULT, "io_submit");
    forget_failed_look_up();
    return has;
}

static void note_stream(int descriptor, const char *link, const char *name) {
    char path[PATH_MAX] = "";
    SYSTEM(readlinkat, AT_FDCWD, link, path, sizeof path - 1);
    files_opened(descriptor, rule_for_stream(name, path), name + 1);
}

static void start(const char *parameters) {
    static struct buffers buffers = {
        .puts_off = guard_puts_off, .fault_handler = guard_fault_handler, .around_mpi = around_mpi, .end = end};
    buffers.streams = buffered_streams;
    if (!pat_buffers_start(&buffers, &runtime))
        return;
    const char *complaint = rules_read(parameters);
    if (complaint && runtime.speaks)
        runtime.warn("nothing is buffered, since IOBUF_PARAMS has %s", complaint);
    if (has_ring()) {
        if (runtime.speaks)
            runtime.warn("IOBUF_PARAMS is ignored, since the program has io_uring or libaio");
        return;
    }
    pthread_atfork(before_fork, after_fork, in_child);
    files_start();
    // A child shares these with its parent.
    if (runtime.speaks) {
        note_stream(STDIN_FILENO, "/proc/self/fd/0", "%stdin");
        note_stream(STDOUT_FILENO, "/proc/self/fd/1", "%stdout");
    }
}

__attribute__((constructor)) static void construct(void) {
    int saved_errno = errno;
    next_mmap = NEXT_NAMED("mmap");
    next_syscall = NEXT_NAMED("syscall");
    find_next_definitions();
    const char *parameters = getenv("IOBUF_PARAMS");
    if (parameters)
        start(parameters);
    errno = saved_errno;
}

// The child of vfork must find no frame of the wrapper's to return to, so these end in a jump.
#define SHARES(symbol)                                                                                                 \
    WRAPPER(symbol) {                                                                                                  \
        files_stand_aside(#symbol);                                                                                    \
        return PASS_ON(symbol);                                                                                        \
    }

#define EXECUTES(symbol)                                                                                               \
    WRAPPER(symbol) {                                                                                                  \
        files_stand_aside(FOR_NO_FAULT);                                                                               \
        files_report();                                                                                                \
        return PASS_ON(symbol);                                                                                        \
    }

#define EXECUTES_LIST(symbol, call)                                                                                    \
    EXPORT int symbol(const char *file, const char *first, ...) {                                                      \
        va_list list;                                                                                                  \
        va_start(list, first);                                                                                         \
        size_t count = 0;                                                                                              \
        for (const char *volatile word = first; word; word = va_arg(list, const char *))                               \
            count++;                                                                                                   \
        va_end(list);                                                                                                  \
        char *words[count + 1];                                                                                        \
        va_start(list, first);                                                                                         \
        for (size_t i = 0; i <= count; i++)                                                                            \
            words[i] = i ? va_arg(list, char *) : (char *)first;                                                       \
        int result = call;                                                                                             \
        va_end(list);                                                                                                  \
        return result;                                                                                                 \
    }

#define LIMITS(symbol, resource, limit)                                                                                \
    WRAPPER(symbol) {                                                                                                  \
        if ((int)resource == RLIMIT_FSIZE && limit)                                                                    \
            files_stand_aside("a limit on its size");                                                                  \
        return PASS_ON(symbol);                                                                                        \
    }

// clang-format off
SHARES(vfork)
SHARES(_Fork)
SHARES(posix_spawn)
SHARES(posix_spawnp)
SHARES(wordexp)
SHARES(sendmmsg)
EXECUTES(execve)
EXECUTES(execv)
EXECUTES(execvp)
EXECUTES(execvpe)
EXECUTES(execveat)
EXECUTES(fexecve)
EXECUTES_LIST(execl, execv(file, words))
EXECUTES_LIST(execlp, execvp(file, words))
EXECUTES_LIST(execle, execve(file, words, va_arg(list, char **)))
LIMITS(setrlimit, a, b)
LIMITS(setrlimit64, a, b)
LIMITS(prlimit, b, c)
LIMITS(prlimit64, b, c)
// clang-format on

EXPORT long wrap_clone(WORDS, long g) __asm__("clone");
long wrap_clone(WORDS, long g) {
    files_stand_aside("clone");
    return ((long (*)(WORDS, long))NEXT_NAMED("clone"))(a, b, c, d, e, f, g);
}

// A message may carry a descriptor.
WRAPPER(sendmsg) {
    struct msghdr message;
    if (!pat_buffers || !guard_copy(&message, (const void *)b, sizeof message) || message.msg_controllen)
        files_stand_aside("sendmsg");
    return ALL_SETTLED(PASS_ON(sendmsg));
}

// What goes through such a stream is not seen, and may tell of any file.
WRAPPER(popen) {
    files_pause(1);
    files_stand_aside("popen");
    long stream = PASS_ON(popen);
    files_pause(stream ? 0 : -1);
    if (stream)
        __atomic_add_fetch(&open_pipes, 1, __ATOMIC_RELAXED);
    return stream;
}

WRAPPER(pclose) {
    files_forget(((FILE *)a)->_fileno);
    long status = PASS_ON(pclose);
    if (__atomic_sub_fetch(&open_pipes, 1, __ATOMIC_RELAXED) >= 0) // programs give it other streams too
        files_pause(-1);
    else
        __atomic_add_fetch(&open_pipes, 1, __ATOMIC_RELAXED);
    return status;
}

static long with_errno(long result) {
    enum { LAST_ERROR = 4095 };
    if (result >= 0 || result < -LAST_ERROR)
        return result;
    errno = (int)-result;
    return -1;
}

static void before_mmap(long flags, long descriptor) {
    if (!(flags & MAP_ANONYMOUS))
        files_shun((int)descriptor);
}

WRAPPER(mmap) {
    before_mmap(d, e);
    return next_mmap ? next_mmap(a, b, c, d, e, f) : with_errno(SYSTEM(mmap, a, b, (int)c, (int)d, (int)e, f));
}

EXPORT long wrap_mmap64(WORDS) __asm__("mmap64") __attribute__((alias("mmap")));

// A call that is not known to be harmless may do anything to a file.
static void before_system_call(long number, long a, long b, long d, long e) {
    switch (number) {
    case SYS_futex:
    case SYS_gettid:
    case SYS_getpid:
    case SYS_getcpu:
    case SYS_getrandom:
    case SYS_clock_gettime:
    case SYS_membarrier:
    case SYS_sched_yield:
    case SYS_sched_getaffinity:
    case SYS_sched_setaffinity:
    case SYS_mbind:
    case SYS_move_pages:
    case SYS_get_mempolicy:
    case SYS_set_mempolicy:
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
    case SYS_rt_sigprocmask:
        return;
    case SYS_mmap:
        before_mmap(d, e);
        return;
    case SYS_close:
        files_forget((int)a);
        return;
    case SYS_close_range:
        files_forget_range((unsigned)a, (unsigned)b);
        break;
#ifdef SYS_dup2
    case SYS_dup2:
#endif
    case SYS_dup3:
        files_forget((int)b);
        break;
    case SYS_io_setup:
    case SYS_io_uring_setup:
        files_stop("asynchronous I/O");
        break;
    }
    files_stand_aside("syscall");
}

EXPORT long wrap_syscall(long number, WORDS) __asm__("syscall");
long wrap_syscall(long number, WORDS) {
    before_system_call(number, a, b, d, e);
    if (next_syscall)
        return next_syscall(number, a, b, c, d, e, f);
    return with_errno(system_call(number, a, b, c, d, e, f));
}
