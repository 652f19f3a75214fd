// A write to a mapped file raises SIGBUS when the disk has no block for it, so each part is
// reserved with fallocate before it is handed out. Some parallel file systems refuse that, or
// shared mappings. Then a file on the node is mapped instead, or failing that plain memory is
// used, and the raw file is a copy that is renewed as the run goes.
//
// No descriptor stays open: the file is opened for the moment that it grows, by half each time.
#include "backing.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "message.h"
#include "store.h"
#include "system.h"
#include "text.h"
#include "window.h"

enum { LEAST_GROWTH = 16 * XF_PAGE };
static const uint64_t copy_period_ns = 5ull * SECOND;
static const uint64_t retry_period_ticks = 1ull << 31;

static char raw_path[PATH_MAX];
static char local_path[PATH_MAX];

static struct {
    bool is_attached;
    const char *mapped; // raw_path, local_path, or NULL for plain memory
    ino_t inode;
    size_t reserved;
    uint64_t failed_at_ticks;
    uint64_t copied_at_ns;
    bool is_copying;
    bool has_warned;
} backing;

// Then pat-ctl removes the files, which is no mishap.
static bool is_cancelled(void) {
    const struct xf_commands *commands = (const struct xf_commands *)pat_window.commands;
    return store->control == XF_CANCELLED ||
           (commands->count &&
            commands->latest[(commands->count - 1) % XF_COMMANDS_KEPT] % XF_CONTROLS == XF_CANCELLED);
}

static void warn_once(long error, const char *consequence) {
    if (!is_cancelled() && !__atomic_test_and_set(&backing.has_warned, __ATOMIC_RELAXED))
        warn("cannot write %s: %s. %s", raw_path, error_text(error), consequence);
}

// Going past this limit would raise SIGXFSZ.
static size_t largest_file(void) {
    uint64_t limit = resource_limit(RLIMIT_FSIZE);
    return limit < store_capacity ? limit / XF_PAGE * XF_PAGE : store_capacity;
}

static size_t used_size(void) {
    return (size_t)__atomic_load_n(&store->pages, __ATOMIC_RELAXED) * XF_PAGE;
}

static long write_store(long file, size_t size) {
    if (size > largest_file())
        return -EFBIG;
    for (size_t done = 0; done < size;) {
        long written = SYSTEM(pwrite64, file, (char *)store + done, size - done, done);
        if (written <= 0)
            return written ?: -ENOSPC;
        done += (size_t)written;
    }
    return 0;
}

static long allocate(long file, size_t needed) {
    size_t size = needed + needed / 2 / XF_PAGE * XF_PAGE + LEAST_GROWTH;
    if (size > largest_file())
        size = largest_file();
    if (size < needed)
        return -EFBIG;
    long error;
    do
        error = SYSTEM(fallocate, file, 0, 0, size);
    while (error == -EINTR);
    if (!error)
        __atomic_store_n(&backing.reserved, size, __ATOMIC_RELEASE);
    return error;
}

static long map_file(const char *path, int flags) {
    long file = SYSTEM(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
    if (file < 0)
        return file;
    struct stat status = {0};
    long error = SYSTEM(fstat, file, &status);
    error = error ?: allocate(file, used_size());
    error = error ?: write_store(file, used_size());
    // A refused MAP_FIXED would take the store's memory with it, so map elsewhere and then move.
    long mapping = error ?: SYSTEM(mmap, 0, store_capacity, PROT_READ | PROT_WRITE, MAP_SHARED, file);
    SYSTEM(close, file);
    if (mapping < 0)
        return mapping;
    // Reading ahead would fill the page cache with pages that no one uses.
    SYSTEM(madvise, mapping, store_capacity, MADV_RANDOM);
    long moved = SYSTEM(mremap, mapping, store_capacity, store_capacity, MREMAP_MAYMOVE | MREMAP_FIXED, store);
    if (moved < 0) {
        SYSTEM(munmap, mapping, store_capacity);
        return moved;
    }
    backing.mapped = path;
    backing.inode = status.st_ino;
    return 0;
}

enum { LOCAL_FOLDERS = 3 };

static bool name_local_file(char path[PATH_MAX], unsigned choice, const char *raw_file) {
    const char *folders[LOCAL_FOLDERS] = {environment("TMPDIR") ?: "", "/tmp", "/dev/shm"};
    return format(path, PATH_MAX, "%s/pat-%lx-%s", folders[choice], store->job, base_name(raw_file)) &&
           folders[choice][0] == '/';
}

static const struct xf_header *map_header(const char *path) {
    long file = SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return NULL;
    struct stat status = {0};
    SYSTEM(fstat, file, &status);
    bool is_fit = status.st_uid == SYSTEM(geteuid, 0) && status.st_size >= XF_PAGE;
    long mapping = is_fit ? SYSTEM(mmap, 0, XF_PAGE, PROT_READ, MAP_SHARED, file) : -1;
    SYSTEM(close, file);
    return mapping < 0 ? NULL : (const struct xf_header *)mapping;
}

const struct xf_header *backing_map_header(const char *raw_file) {
    static char path[PATH_MAX];
    const struct xf_header *header = NULL;
    for (unsigned choice = 0; !header && backing.mapped != raw_path && choice < LOCAL_FOLDERS; choice++)
        header = name_local_file(path, choice, raw_file) ? map_header(path) : NULL;
    return header ?: map_header(raw_file);
}

static void map_local_file(void) {
    for (unsigned choice = 0; choice < LOCAL_FOLDERS; choice++) {
        if (!name_local_file(local_path, choice, raw_path))
            continue;
        long error = map_file(local_path, O_CREAT | O_EXCL);
        if (!error) {
            store_text(&(struct writer){0}, XF_TEXT_LOCAL_FILE, local_path);
            return;
        }
        if (error != -EEXIST)
            SYSTEM(unlinkat, AT_FDCWD, local_path, 0);
    }
}

static long copy_to_raw_file(void) {
    static char draft[PATH_MAX];
    FORMAT(draft, "%s.part", raw_path);
    backing.copied_at_ns = store->elapsed_ns;
    long file = SYSTEM(openat, AT_FDCWD, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (file < 0)
        return file;
    long error = write_store(file, used_size());
    long closed = SYSTEM(close, file);
    error = error ?: closed ?: SYSTEM(renameat, AT_FDCWD, draft, AT_FDCWD, raw_path);
    if (error)
        SYSTEM(unlinkat, AT_FDCWD, draft, 0);
    return error;
}

bool backing_attach(const char *raw_file) {
    FORMAT(raw_path, "%s", raw_file);
    backing.is_attached = true;
    store->flags &= ~(uint32_t)XF_COPIED;
    if (map_file(raw_path, 0) == 0)
        return true;
    store->flags |= XF_COPIED;
    map_local_file();
    long error = copy_to_raw_file();
    if (!error)
        return true;
    warn_once(error, "Nothing is measured");
    SYSTEM(unlinkat, AT_FDCWD, raw_path, 0);
    if (backing.mapped)
        SYSTEM(unlinkat, AT_FDCWD, local_path, 0);
    backing.is_attached = false;
    return false;
}

bool backing_is_attached(void) {
    return backing.is_attached;
}

static long grow(size_t size) {
    long file = SYSTEM(openat, AT_FDCWD, backing.mapped, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
        return file;
    struct stat status = {0};
    SYSTEM(fstat, file, &status);
    long error = status.st_ino == backing.inode ? allocate(file, size) : -ESTALE;
    SYSTEM(close, file);
    return error;
}

bool backing_reserve(size_t size) {
    if (size > store_capacity)
        return false;
    if (!backing.mapped || size <= __atomic_load_n(&backing.reserved, __ATOMIC_ACQUIRE))
        return true;
    if (backing.failed_at_ticks && ticks() - backing.failed_at_ticks < retry_period_ticks)
        return false;
    long error = grow(size);
    if (error) {
        backing.failed_at_ticks = ticks();
        warn_once(error, "What was measured is kept, but new call paths are charged to their callers");
    }
    return !error;
}

void backing_tend(void) {
    // A young run is copied more often, so that a kill never takes more than half of it.
    uint64_t period = backing.copied_at_ns < copy_period_ns ? backing.copied_at_ns : copy_period_ns;
    if (store->elapsed_ns >= backing.copied_at_ns + period)
        backing_flush();
}

void backing_flush(void) {
    if (!backing.is_attached || backing.mapped == raw_path || is_cancelled())
        return;
    if (__atomic_test_and_set(&backing.is_copying, __ATOMIC_ACQUIRE))
        return;
    long error = copy_to_raw_file();
    if (error)
        warn_once(error, "It holds the run only up to its last copy");
    __atomic_clear(&backing.is_copying, __ATOMIC_RELEASE);
}

bool backing_close(void) {
    long error = 0;
    if (backing.mapped == raw_path) {
        // Other nodes see a mapped file's pages only once they are sent, which a close does.
        long file = SYSTEM(openat, AT_FDCWD, raw_path, O_RDWR | O_CLOEXEC);
        error = file == -ENOENT ? file : 0;
        if (file >= 0)
            SYSTEM(close, file);
    } else {
        while (__atomic_test_and_set(&backing.is_copying, __ATOMIC_ACQUIRE))
            sleep_ns(MILLISECOND);
        error = copy_to_raw_file();
        if (backing.mapped && (!error || error == -ENOENT))
            SYSTEM(unlinkat, AT_FDCWD, local_path, 0);
    }
    if (error)
        warn_once(error, "This process's data is incomplete or lost");
    return !error;
}

void backing_forget(void) {
    backing = (__typeof__(backing)){.has_warned = backing.has_warned};
}
