// What a generated program plants its time with, and its own account of that time.
//
// The kernel looks at CPU timers only at its tick, and on a busy core the tick can miss a thread many times in a row.
// So a spin ends when a CPU timer of its own fires. Pat's has then fired at the same tick, and has sampled all of the
// spin and none of what follows. That leaves no sampling error for a fault to hide in, however busy the machine is.
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

// What a thread, a child or a callback is given.
struct errand {
    long at, fuel, start_ns;
    pthread_t thread;
    pid_t child;
    pthread_mutex_t mutex;
    sem_t is_held;
    int pipe[2];
};

// A place is a number for a whole call path: that of the path so far, and the statement that goes on from it.
long ledger_step(long at, long statement);
long ledger_trips(long at, long least);
extern volatile int ledger_always;

// Charges the thread's time since its last lap to a place, or with 0 to none.
void ledger_lap(long at);

void ledger_begin_program(char **arguments);
void ledger_prepare(struct errand *errand, long at, long fuel);
void ledger_begin_thread(const struct errand *errand);
void ledger_begin_child(const struct errand *errand);
void ledger_spawn(struct errand *errand, long statement);
void ledger_collect(struct errand *errand);
void ledger_exit(long at);

void ledger_set_bell(long microseconds);

#ifdef __cplusplus
}
#endif

#define BELL SIGUSR2

#define LAP(at, ...)                                                                                                   \
    ledger_lap(0);                                                                                                     \
    __VA_ARGS__;                                                                                                       \
    ledger_lap(at)

// The system call is made in line, so that every sample falls in the function that spins.
#define SPIN(microseconds)                                                                                             \
    ledger_set_bell(microseconds);                                                                                     \
    for (long heard = 0, bell = 1L << (BELL - 1), at_once[2] = {0}; heard != BELL;) {                                  \
        __asm__ volatile(".rept 500; sqrtsd %%xmm0, %%xmm0; .endr" : : : "xmm0");                                      \
        heard = SYS_rt_sigtimedwait;                                                                                   \
        __asm__ volatile("mov $8, %%r10d; syscall"                                                                     \
                         : "+a"(heard)                                                                                 \
                         : "D"(&bell), "S"(0L), "d"(at_once)                                                           \
                         : "rcx", "r10", "r11", "memory");                                                             \
    }
