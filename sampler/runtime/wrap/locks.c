// Locks, condition variables and semaphores. A lock that is free is taken at once, with no record.
#include "wrap/locks.h"

#include <errno.h>
#include <semaphore.h>
#include <threads.h>

#include "base/text.h"
#include "base/versions.h"
#include "callpath/holder.h"
#include "callpath/wait.h"
#include "wrap/team.h"

typedef const struct timespec *deadline;

// In an OpenMP region, the wait for any lock is not work.
#define RETURN_AFTER_WAIT(function, cause, lock, call)                                                                 \
    bool queues = XF_CAUSE_##cause == XF_CAUSE_LOCK && team_begin_brief_wait(TEAM_QUEUING);                            \
    int result = WAITING_IN(#function, XF_CAUSE_##cause, lock, call);                                                  \
    if (queues)                                                                                                        \
        team_end_wait();                                                                                               \
    return result

// An allocator takes a mutex as it starts, which may be inside dlsym. libc's functions have second names.
int libc_mutex_lock(pthread_mutex_t *lock), libc_mutex_trylock(pthread_mutex_t *lock),
    libc_mutex_unlock(pthread_mutex_t *lock);
__asm__(".symver libc_mutex_lock, __pthread_mutex_lock@" FIRST_VERSION);
__asm__(".symver libc_mutex_trylock, __pthread_mutex_trylock@" FIRST_VERSION);
__asm__(".symver libc_mutex_unlock, __pthread_mutex_unlock@" FIRST_VERSION);

__attribute__((section("pat_next"), used)) static struct next_definition next_lock = {"pthread_mutex_lock", 0},
                                                                         next_unlock = {"pthread_mutex_unlock", 0};

static inline __typeof__(&pthread_mutex_lock) mutex_lock(void) {
    return next_lock.address ?: (void *)libc_mutex_lock;
}

// A sanitizer, or another tool that stands between, must see the very calls that the program makes.
static bool is_libc_next(void) {
    return next_lock.address == (void *)libc_mutex_lock;
}

// Trying a robust mutex, or one with a priority, is not the same as the first step of locking it.
static bool is_plain(const pthread_mutex_t *lock) {
    enum { ROBUST_OR_WITH_PRIORITY = 16 | 32 | 64 };
    return !(lock->__data.__kind & ROBUST_OR_WITH_PRIORITY);
}

static bool is_held(const pthread_mutex_t *lock) {
    return __atomic_load_n(&lock->__data.__lock, __ATOMIC_RELAXED) != 0;
}

// Only trying tells for sure that a thread will not wait. But in a process of one thread, libc's locking is cheaper.
EXPORT int pthread_mutex_lock(pthread_mutex_t *lock) {
    if (waits_are_recorded() && threads_are_several() && is_libc_next() && is_plain(lock)) {
        int tried = libc_mutex_trylock(lock);
        if (tried != EBUSY)
            return tried;
    } else if (!waits_are_recorded() || !is_held(lock)) {
        return mutex_lock()(lock);
    }
    RETURN_AFTER_WAIT(pthread_mutex_lock, LOCK, lock, mutex_lock()(lock));
}

// A recursive mutex is released only by the last call.
EXPORT int pthread_mutex_unlock(pthread_mutex_t *lock) {
    if (lock->__data.__count <= 1)
        LOCK_RELEASING(lock);
    return ((__typeof__(&pthread_mutex_unlock))(next_unlock.address ?: (void *)libc_mutex_unlock))(lock);
}

void locks_spare_mutexes(const struct module *module, const struct import *import) {
    void *own = text_equal(import->name, "pthread_mutex_lock")     ? (void *)libc_mutex_lock
                : text_equal(import->name, "pthread_mutex_unlock") ? (void *)libc_mutex_unlock
                                                                   : NULL;
    if (own && is_libc_next() && is_own_code(dlsym(RTLD_DEFAULT, import->name)))
        module_replace_pointers(&module->info, &(struct replacement){import->slot, own}, 1);
}

#define TRIED_LOCK(function, try, busy, type)                                                                          \
    EXPORT int function(type *lock) {                                                                                  \
        if (!waits_are_recorded())                                                                                     \
            return NEXT(function)(lock);                                                                               \
        int tried = is_libc_next() ? NEXT(try)(lock) : busy;                                                           \
        if (tried != busy)                                                                                             \
            return tried;                                                                                              \
        RETURN_AFTER_WAIT(function, LOCK, lock, NEXT(function)(lock));                                                 \
    }

// These check their other arguments even when the lock is free, so they are not tried first.
#define TIMED_LOCK(function, parameters, arguments)                                                                    \
    EXPORT int function parameters {                                                                                   \
        RETURN_AFTER_WAIT(function, LOCK, lock, NEXT(function) arguments);                                             \
    }

#define UNLOCK(function, type)                                                                                         \
    EXPORT int function(type *lock) {                                                                                  \
        LOCK_RELEASING(lock);                                                                                          \
        return NEXT(function)(lock);                                                                                   \
    }

#define CONDITION(function, parameters, arguments)                                                                     \
    EXPORT int function parameters {                                                                                   \
        LOCK_RELEASING(lock);                                                                                          \
        RETURN_AFTER_WAIT(function, CONDITION, 0, NEXT(function) arguments);                                           \
    }

// libc has two layouts of condition variable under the same names, and each caller must reach its own. A tool that
// stands between, and names no version, takes the new one.
#define VERSIONED(function, variant, at_sign, version, look_up, parameters, arguments)                                 \
    __asm__(".symver " #function #variant ", " #function at_sign version);                                             \
    EXPORT int function##variant parameters {                                                                          \
        LOCK_RELEASING(lock);                                                                                          \
        RETURN_AFTER_WAIT(function, CONDITION, 0, look_up arguments);                                                  \
    }

#define OLD(function)                                                                                                  \
    ({                                                                                                                 \
        static __typeof__(&function) old;                                                                              \
        old ?: (old = (__typeof__(old))dlvsym(RTLD_NEXT, #function, FIRST_VERSION));                                   \
    })

#define CONDITIONS(function, parameters, arguments)                                                                    \
    IF_OLD_CONDITIONS(VERSIONED(function, _old, "@", FIRST_VERSION, OLD(function), parameters, arguments))             \
    VERSIONED(function, _new, "@@", NEW_CONDITIONS, NEXT(function), parameters, arguments)

// A semaphore that is posted by the thread that took it serves as a lock, and so has a holder.
static THREAD_LOCAL const sem_t *taken_semaphore;

static int take(const sem_t *semaphore, int result) {
    if (result == 0)
        taken_semaphore = semaphore;
    return result;
}

#define SEMAPHORE(function, parameters, arguments)                                                                     \
    EXPORT int function parameters {                                                                                   \
        int value = 1;                                                                                                 \
        if (waits_are_recorded())                                                                                      \
            sem_getvalue(semaphore, &value);                                                                           \
        if (value > 0)                                                                                                 \
            return take(semaphore, NEXT(function) arguments);                                                          \
        RETURN_AFTER_WAIT(function, CONDITION, semaphore, take(semaphore, NEXT(function) arguments));                  \
    }

EXPORT int sem_post(sem_t *semaphore) {
    if (taken_semaphore == semaphore) {
        taken_semaphore = NULL;
        LOCK_RELEASING(semaphore);
    }
    return NEXT(sem_post)(semaphore);
}

// clang-format off
TRIED_LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, EBUSY, pthread_rwlock_t)
TRIED_LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, EBUSY, pthread_rwlock_t)
TRIED_LOCK(mtx_lock, mtx_trylock, thrd_busy, mtx_t)
TIMED_LOCK(pthread_mutex_timedlock, (pthread_mutex_t *lock, deadline until), (lock, until))
TIMED_LOCK(pthread_rwlock_timedrdlock, (pthread_rwlock_t *lock, deadline until), (lock, until))
TIMED_LOCK(pthread_rwlock_timedwrlock, (pthread_rwlock_t *lock, deadline until), (lock, until))
TIMED_LOCK(mtx_timedlock, (mtx_t *lock, deadline until), (lock, until))
UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t)
UNLOCK(mtx_unlock, mtx_t)
CONDITIONS(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *lock), (condition, lock))
CONDITIONS(pthread_cond_timedwait, (pthread_cond_t *condition, pthread_mutex_t *lock, deadline until), (condition, lock, until))
CONDITION(cnd_wait, (cnd_t *condition, mtx_t *lock), (condition, lock))
CONDITION(cnd_timedwait, (cnd_t *condition, mtx_t *lock, deadline until), (condition, lock, until))
SEMAPHORE(sem_wait, (sem_t *semaphore), (semaphore))
SEMAPHORE(sem_timedwait, (sem_t *semaphore, deadline until), (semaphore, until))
#if __GLIBC_PREREQ(2, 30)
TIMED_LOCK(pthread_mutex_clocklock, (pthread_mutex_t *lock, clockid_t clock, deadline until), (lock, clock, until))
TIMED_LOCK(pthread_rwlock_clockrdlock, (pthread_rwlock_t *lock, clockid_t clock, deadline until), (lock, clock, until))
TIMED_LOCK(pthread_rwlock_clockwrlock, (pthread_rwlock_t *lock, clockid_t clock, deadline until), (lock, clock, until))
CONDITION(pthread_cond_clockwait, (pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock, deadline until), (condition, lock, clock, until))
SEMAPHORE(sem_clockwait, (sem_t *semaphore, clockid_t clock, deadline until), (semaphore, clock, until))
#endif
// clang-format on

#define DRIVER_CONDITION(function, parameters, arguments)                                                              \
    static int function##_of_driver parameters {                                                                       \
        static struct wrapped of_libc = {.name = #function};                                                           \
        bool is_waiting = wait_begin(&of_libc, XF_CAUSE_CONDITION, 0, ANCHOR());                                       \
        int result = NEXT(function) arguments;                                                                         \
        if (is_waiting)                                                                                                \
            wait_end_frequent();                                                                                       \
        return result;                                                                                                 \
    }

// clang-format off
DRIVER_CONDITION(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *lock), (condition, lock))
DRIVER_CONDITION(pthread_cond_timedwait, (pthread_cond_t *condition, pthread_mutex_t *lock, deadline until), (condition, lock, until))
// clang-format on

void locks_spare_driver(const struct module *module, const struct import *import) {
    static const struct {
        const char *name;
        void *function;
    } spared[] = {{"pthread_cond_wait", pthread_cond_wait_of_driver},
                  {"pthread_cond_timedwait", pthread_cond_timedwait_of_driver}};
    locks_spare_mutexes(module, import);
    for (unsigned i = 0; i < COUNT_OF(spared) && is_libc_next(); i++) {
        void *usual = text_equal(import->name, spared[i].name) ? import_resolve(module, import) : NULL;
        if (is_own_code(usual) && usual == dlsym(RTLD_DEFAULT, import->name)) // and so of the newest version
            module_replace_pointers(&module->info, &(struct replacement){import->slot, spared[i].function}, 1);
    }
}
