// -g pthreads: the calls in which one thread waits for another.
//
// A lock that is free is taken at once, with no record, so the calls counted are those that waited.
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "base/versions.h"
#include "callpath/call.h"
#include "wrap/team.h"

// An OpenMP runtime's sleep at a barrier is timed already.
#define WAIT_BEGIN(wrapped) (pat_team_is_waiting() ? (struct call){0} : CALL_BEGIN(wrapped))

static void end_wait(void *call) {
    call_end(*(struct call *)call);
}

// A thread may be cancelled while it waits.
#define RETURN_AFTER_WAIT(name, wait)                                                                                  \
    static struct wrapped wrapped = {#name, "PTHREAD", 0, 0};                                                          \
    struct call call = WAIT_BEGIN(&wrapped);                                                                           \
    int result;                                                                                                        \
    pthread_cleanup_push(end_wait, &call);                                                                             \
    result = wait;                                                                                                     \
    pthread_cleanup_pop(true);                                                                                         \
    return result

#define WAIT(name, parameters, arguments)                                                                              \
    EXPORT int name parameters {                                                                                       \
        RETURN_AFTER_WAIT(name, NEXT(name) arguments);                                                                 \
    }

#define LOCK(name, try, parameters, arguments)                                                                         \
    EXPORT int name parameters {                                                                                       \
        int tried = try(lock);                                                                                         \
        if (tried != EBUSY)                                                                                            \
            return tried;                                                                                              \
        static struct wrapped wrapped = {#name, "PTHREAD", 0, 0};                                                      \
        struct call call = WAIT_BEGIN(&wrapped);                                                                       \
        int result = NEXT(name) arguments;                                                                             \
        call_end(call);                                                                                                \
        return result;                                                                                                 \
    }

// libc has two layouts of condition variable under the same names, and each caller must reach its own.
#define CONDITION(name, variant, at_sign, version, parameters, arguments)                                              \
    __asm__(".symver " #name #variant ", " #name at_sign version);                                                     \
    EXPORT int name##variant parameters {                                                                              \
        static __typeof__(&name) next;                                                                                 \
        next = next ?: (__typeof__(next))dlvsym(RTLD_NEXT, #name, version);                                            \
        RETURN_AFTER_WAIT(name, next arguments);                                                                       \
    }

#define CONDITIONS(name, parameters, arguments)                                                                        \
    IF_OLD_CONDITIONS(CONDITION(name, _old, "@", FIRST_VERSION, parameters, arguments))                                \
    CONDITION(name, _new, "@@", NEW_CONDITIONS, parameters, arguments)

typedef const struct timespec *deadline;

// clang-format off
LOCK(pthread_mutex_lock, pthread_mutex_trylock, (pthread_mutex_t *lock), (lock))
LOCK(pthread_mutex_timedlock, pthread_mutex_trylock, (pthread_mutex_t *lock, deadline until), (lock, until))
LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, (pthread_rwlock_t *lock), (lock))
LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, (pthread_rwlock_t *lock), (lock))
LOCK(pthread_spin_lock, pthread_spin_trylock, (pthread_spinlock_t *lock), (lock))
CONDITIONS(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *lock), (condition, lock))
CONDITIONS(pthread_cond_timedwait, (pthread_cond_t *condition, pthread_mutex_t *lock, deadline until), (condition, lock, until))
WAIT(pthread_rwlock_timedrdlock, (pthread_rwlock_t *lock, deadline until), (lock, until))
WAIT(pthread_rwlock_timedwrlock, (pthread_rwlock_t *lock, deadline until), (lock, until))
WAIT(pthread_barrier_wait, (pthread_barrier_t *barrier), (barrier))
WAIT(pthread_join, (pthread_t thread, void **value), (thread, value))
WAIT(pthread_timedjoin_np, (pthread_t thread, void **value, deadline until), (thread, value, until))
WAIT(sem_wait, (sem_t *semaphore), (semaphore))
WAIT(sem_timedwait, (sem_t *semaphore, deadline until), (semaphore, until))
#if __GLIBC_PREREQ(2, 30)
WAIT(pthread_cond_clockwait, (pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock, deadline until), (condition, lock, clock, until))
WAIT(pthread_mutex_clocklock, (pthread_mutex_t *lock, clockid_t clock, deadline until), (lock, clock, until))
WAIT(sem_clockwait, (sem_t *semaphore, clockid_t clock, deadline until), (semaphore, clock, until))
WAIT(pthread_rwlock_clockrdlock, (pthread_rwlock_t *lock, clockid_t clock, deadline until), (lock, clock, until))
WAIT(pthread_rwlock_clockwrlock, (pthread_rwlock_t *lock, clockid_t clock, deadline until), (lock, clock, until))
#endif
#if __GLIBC_PREREQ(2, 31)
WAIT(pthread_clockjoin_np, (pthread_t thread, void **value, clockid_t clock, deadline until), (thread, value, clock, until))
#endif
// clang-format on

__attribute__((constructor)) static void construct(void) {
    find_next_definitions();
}
