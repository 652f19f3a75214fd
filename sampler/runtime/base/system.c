#include "base/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

uint64_t clock_ns(clockid_t clock) {
    struct timespec now = {0};
    SYSTEM(clock_gettime, clock, &now);
    return timespec_ns(now);
}

void sleep_ns(uint64_t duration) {
    struct timespec pause = timespec_of(duration);
    SYSTEM(nanosleep, &pause);
}

// The kernel reads the new mask before it looks at what to do with it, so a request that means
// nothing tests the address. Unlike process_vm_readv, no container denies this.
bool is_readable(uintptr_t address) {
    const int no_such_request = -1;
    return address != 0 && SYSTEM(rt_sigprocmask, no_such_request, address, 0, sizeof(signal_mask)) == -EINVAL;
}

uint64_t resource_limit(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYSTEM(prlimit64, 0, resource, 0, &limit);
    return limit.rlim_cur;
}

long read_file(const char *path, char *text, size_t size) {
    long file = SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = file < 0 ? file : SYSTEM(read, file, text, size - 1);
    if (file >= 0)
        SYSTEM(close, file);
    text[length < 0 ? 0 : length] = '\0';
    return length;
}

// access would go by the real user, who is not the one that makes the files.
bool file_exists(const char *path) {
    struct stat status;
    return SYSTEM(newfstatat, AT_FDCWD, path, &status, 0) == 0;
}

bool folder_any_entry(const char *path, const char *prefix, bool (*visit)(long folder, const char *name)) {
    _Alignas(struct dirent64) char entries[512];
    bool is_found = false;
    long folder = SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
    for (long size; !is_found && (size = SYSTEM(getdents64, folder, entries, sizeof entries)) > 0;) {
        for (char *at = entries; !is_found && at < entries + size; at += ((struct dirent64 *)at)->d_reclen) {
            const char *name = at + offsetof(struct dirent64, d_name);
            is_found = visit ? text_after(name, prefix) && visit(folder, name) : text_equal(name, prefix);
        }
    }
    SYSTEM(close, folder);
    return is_found;
}

bool file_is_listed(const char *folder, const char *name) {
    return folder_any_entry(folder, name, NULL);
}

const char *environment(const char *name) {
    for (char **entry = environ; entry && *entry; entry++) {
        const char *rest = text_after(*entry, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

signal_mask block_all_signals(void) {
    signal_mask all = ~SIGNAL_BIT(SIGBUS);
    signal_mask before = 0;
    SYSTEM(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    return before;
}

void restore_signals(signal_mask mask) {
    SYSTEM(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

void lock_take(struct lock *lock) {
    signal_mask signals = block_all_signals();
    while (__atomic_test_and_set(&lock->held, __ATOMIC_ACQUIRE))
        sleep_ns(MICROSECOND);
    lock->signals = signals;
}

void lock_release(struct lock *lock) {
    signal_mask signals = lock->signals;
    __atomic_clear(&lock->held, __ATOMIC_RELEASE);
    restore_signals(signals);
}
