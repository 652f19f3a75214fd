#include "guard.h"

#include <linux/futex.h>
#include <setjmp.h>
#include <string.h>

#include "base/system.h"

enum { FREE, HELD, AWAITED };

static long owner;
static THREAD_LOCAL volatile unsigned locks_held;
static THREAD_LOCAL int *volatile locks[2]; // the table's and a file's
static THREAD_LOCAL volatile signal_mask put_off;
static THREAD_LOCAL jmp_buf *volatile copying;

void guard_start(void) {
    owner = SYSTEM(getpid, 0);
}

bool guard_is_owner(void) {
    return SYSTEM(getpid, 0) == owner;
}

void guard_lock(int *lock) {
    locks_held++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bool is_taken = __atomic_compare_exchange_n(lock, &(int){FREE}, HELD, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
    // In a copy of the process the holder is gone, and every file stands aside.
    while (!is_taken && __atomic_exchange_n(lock, AWAITED, __ATOMIC_ACQUIRE) != FREE && guard_is_owner())
        SYSTEM(futex, lock, FUTEX_WAIT_PRIVATE, AWAITED);
    locks[locks_held - 1] = lock;
}

static void release(int *lock) {
    locks[locks_held - 1] = NULL;
    if (lock && __atomic_exchange_n(lock, FREE, __ATOMIC_RELEASE) == AWAITED)
        SYSTEM(futex, lock, FUTEX_WAKE_PRIVATE, 1);
}

void guard_let_go(void) {
    for (copying = NULL, put_off = 0; locks_held; locks_held--)
        release(locks[locks_held - 1]);
}

void guard_unlock(int *lock) {
    release(lock);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (--locks_held || !put_off)
        return;
    signal_mask signals = __atomic_exchange_n(&put_off, 0, __ATOMIC_RELAXED);
    SYSTEM(rt_sigprocmask, SIG_UNBLOCK, &signals, 0, sizeof signals);
}

bool guard_puts_off(int number) {
    if (locks_held)
        put_off |= SIGNAL_BIT(number);
    return locks_held;
}

bool guard_is_inside(void) {
    return locks_held;
}

bool guard_copy(void *to, const void *from, size_t size) {
    jmp_buf start;
    if (_setjmp(start)) {
        copying = NULL;
        return false;
    }
    copying = &start;
    memcpy(to, from, size);
    copying = NULL;
    return true;
}

static void give_up_copy(int number) {
    (void)number;
    _longjmp(*copying, 1);
}

sighandler_t guard_fault_handler(void) {
    return copying ? give_up_copy : NULL;
}
