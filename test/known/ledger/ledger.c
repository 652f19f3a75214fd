// Each process prints its laps as it ends. known.Program.Answer reads them.
#define _GNU_SOURCE
#include "ledger.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>

struct clocks {
    long wall, cpu, runnable, sleeps;
};

static struct entry {
    const char *kind;
    long thread, at;
    struct clocks time;
} entries[1024];
static int entry_count;
static pthread_key_t ending;
static __thread struct clocks last;
static __thread timer_t bell;

volatile int ledger_always = 1;

long ledger_step(long at, long statement) {
    return (at * 1021 + statement) % 4503599627370449;
}

long ledger_trips(long at, long least) {
    return least + at % 3;
}

static long read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long read_runnable(void) {
    char text[128] = "";
    long runnable = 0;
    long file = syscall(SYS_open, "/proc/thread-self/schedstat", O_RDONLY); // unseen by Pat's wrappers
    if (syscall(SYS_read, file, text, sizeof text - 1) <= 0 || sscanf(text, "%*d %ld", &runnable) != 1)
        abort();
    syscall(SYS_close, file);
    return runnable;
}

// The clocks are of one instant if the thread kept its core meanwhile.
static struct clocks read_clocks(void) {
    for (long runnable = read_runnable();;) {
        struct rusage usage;
        getrusage(RUSAGE_THREAD, &usage);
        struct clocks now = {0, read_clock(CLOCK_THREAD_CPUTIME_ID), runnable, usage.ru_nvcsw};
        now.wall = read_clock(CLOCK_MONOTONIC);
        if ((runnable = read_runnable()) == now.runnable)
            return now;
    }
}

static void enter(const char *kind, long thread, long at, struct clocks time) {
    entries[__atomic_fetch_add(&entry_count, 1, __ATOMIC_RELAXED)] = (struct entry){kind, thread, at, time};
}

static void lap(const char *kind, long at) {
    struct clocks now = read_clocks();
    enter(kind, syscall(SYS_gettid), at,
          (struct clocks){now.wall - last.wall, now.cpu - last.cpu, now.runnable - last.runnable,
                          now.sleeps - last.sleeps});
    last = now;
}

void ledger_lap(long at) {
    lap("lap", at);
}

static void begin(long start_ns) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = BELL};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &bell) != 0)
        abort();
    last = (struct clocks){.wall = start_ns};
    lap("birth", 0);
}

void ledger_set_bell(long microseconds) {
    struct itimerspec when = {.it_value = {microseconds / 1000000, microseconds % 1000000 * 1000 + 1}};
    timer_settime(bell, 0, &when, NULL);
}

// It asks for a second round of destructors, by which Pat has seen the thread end.
static void end_thread(void *value) {
    if (value != &ending) {
        pthread_setspecific(ending, &ending);
        return;
    }
    timer_delete(bell);
    lap("death", 0);
}

void ledger_begin_program(char **arguments) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, BELL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    pthread_key_create(&ending, end_thread);
    begin(atol(arguments[1]));
}

void ledger_prepare(struct errand *errand, long at, long fuel) {
    *errand = (struct errand){at, fuel, read_clock(CLOCK_MONOTONIC), .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (sem_init(&errand->is_held, 0, 0) != 0 || pipe(errand->pipe) != 0)
        abort();
}

void ledger_begin_thread(const struct errand *errand) {
    pthread_setspecific(ending, errand);
    begin(errand->start_ns);
}

void ledger_begin_child(const struct errand *errand) {
    entry_count = 0;
    begin(errand->start_ns);
}

void ledger_spawn(struct errand *errand, long statement) {
    long numbers[] = {errand->start_ns, statement, errand->at, errand->fuel};
    char words[4][24];
    for (int i = 0; i < 4; i++)
        snprintf(words[i], sizeof words[i], "%ld", numbers[i]);
    char *arguments[] = {"app", words[0], words[1], words[2], words[3], NULL};
    if (posix_spawn(&errand->child, "/proc/self/exe", NULL, NULL, arguments, environ) != 0)
        abort();
}

void ledger_collect(struct errand *errand) {
    if (errand->child)
        enter("gone", errand->child, 0, (struct clocks){.wall = read_clock(CLOCK_MONOTONIC)});
    close(errand->pipe[0]);
    close(errand->pipe[1]);
}

// A line is written whole, so those of several processes do not mix.
void ledger_exit(long at) {
    ledger_lap(0);
    enter("exit", getpid(), at, last);
    for (const struct entry *e = entries; e < entries + entry_count; e++)
        dprintf(1, "%s %d %ld %ld %ld %ld %ld %ld\n", e->kind, getpid(), e->thread, e->at, e->time.wall, e->time.cpu,
                e->time.runnable, e->time.sleeps);
    exit(0);
}
