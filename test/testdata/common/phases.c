// Three phases of the same work, each in functions of its own, of which only the second is to be recorded.
// The argument says what happens between them:
//   api    PAT_record
//   fifo   the program writes to the pipe "arrived", and blocks reading the pipe "go"
//   clock  it sleeps until 3 and 6 seconds after its start. If a phase is not over 2.85 and 5.85 seconds after
//          $LAUNCHED, a time of day, the machine has spoilt the run, and the status is 75
#include <fcntl.h>
#include <pat_api.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "spin.h"
#include "stopwatch.h"

#define FUNCTION __attribute__((noinline, used))

static volatile int sink;
static struct timespec start;

FUNCTION void tiny(void) {
    sink = 1;
}

FUNCTION void looping(int trips) {
    for (int i = 0; i < trips; i++)
        sink = i;
}

#define PHASE(name)                                                                                                    \
    FUNCTION void name##_spin(void) {                                                                                  \
        spin(0.1);                                                                                                     \
    }                                                                                                                  \
    FUNCTION void name##_child(void) {                                                                                 \
        spin(0.05);                                                                                                    \
    }                                                                                                                  \
    FUNCTION void name##_team(void) {                                                                                  \
        _Pragma("omp parallel num_threads(2)") spin(0.02);                                                             \
    }                                                                                                                  \
    FUNCTION void name(int size) {                                                                                     \
        for (int i = 0; i < 100 * size; i++)                                                                           \
            looping(10 * size);                                                                                        \
        int file = open(#name ".txt", O_WRONLY | O_CREAT, 0600);                                                       \
        for (int i = 0; i < size; i++)                                                                                 \
            sink = (int)write(file, "x", 1);                                                                           \
        close(file);                                                                                                   \
        PAT_region_push(#name);                                                                                        \
        name##_spin();                                                                                                 \
        name##_team();                                                                                                 \
        PAT_region_pop(#name);                                                                                         \
        if (fork() == 0) {                                                                                             \
            name##_child();                                                                                            \
            _exit(0);                                                                                                  \
        }                                                                                                              \
        sink = wait(NULL);                                                                                             \
    }
PHASE(first)
PHASE(second)
PHASE(third)

// The one thing that a probe does without asking the runtime is to count, so that comes first after a wait.
#define COUNT(calls)                                                                                                   \
    for (int i = 0; i < (calls); i++)                                                                                  \
    tiny()

static inline __attribute__((always_inline)) void between(const char *how, int state) {
    char byte;
    if (strcmp(how, "api") == 0) {
        PAT_record(state);
    } else if (strcmp(how, "fifo") == 0) {
        close(open("arrived", O_WRONLY));
        int go = open("go", O_RDONLY);
        sink = (int)read(go, &byte, 1);
        close(go);
    } else {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        if (now.tv_sec + now.tv_nsec * 1e-9 - atof(getenv("LAUNCHED")) > (state == PAT_STATE_ON ? 2.85 : 5.85))
            exit(EX_TEMPFAIL);
        start.tv_sec += 3;
        int error;
        if (state == PAT_STATE_ON)
            error = clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &start, NULL);
        else
            TIMED(asleep, error = clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &start, NULL));
        if (error)
            abort();
        looping(state == PAT_STATE_ON ? 20 : 30);
    }
}

FUNCTION void all_phases(const char *how) {
    COUNT(1000);
    first(1);
    between(how, PAT_STATE_ON);
    COUNT(2000);
    second(2);
    between(how, PAT_STATE_OFF);
    COUNT(4000);
    third(3);
}

int main(int count, char **arguments) {
    clock_gettime(CLOCK_MONOTONIC, &start);
    all_phases(arguments[count - 1]);
    return 0;
}
