// A write to a mapped file raises SIGBUS when the disk has no block for it, so each part is
// reserved with fallocate before it is handed out. Some parallel file systems refuse that, or
// shared mappings. Then a file on the node is mapped instead, or failing that plain memory is
// used, and the raw file is a copy that is renewed as the run goes.
//
// The file may yet be cut, or its file system fail. Nothing but a mapped file keeps each count through a SIGKILL, so
// that risk is taken, and the fault is handled: private memory takes the file's place, and measuring stops.
//
// No descriptor stays open: the file is opened for the moment that it grows, by half each time.
//
// A raw file may be a member of its node's file. Then it lies in stretches, which are mapped side by side. The store's
// last page stays private, since the store grows by lengthening the mapping of that page.
#include "store/backing.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/own_stack.h"
#include "base/system.h"
#include "base/text.h"
#include "store/arguments.h"
#include "store/message.h"
#include "store/node_file.h"
#include "store/store.h"

static const uint64_t copy_period_ns = 5ull * SECOND;
static const uint64_t retry_period_ticks = 1ull << 31;

static char raw_path[PATH_MAX]; // the node's file, for a member of it
static char local_path[PATH_MAX];

static struct {
    bool is_attached;
    const char *mapped; // raw_path, local_path, or NULL for plain memory
    ino_t inode;
    size_t reserved;
    struct lock growth; // of a member
    uint64_t failed_at_ticks;
    uint64_t copied_at_ns;
    bool is_copying;
    bool has_warned;
    bool is_lost;
    long replacer; // the process in which a thread is replacing the mapping
    size_t replaced_size;
} backing;

static struct xf_header header_at_start;
static const struct xf_header *mapped_header;

// Then pat-ctl removes the files, which is no mishap.
static bool is_cancelled(void) {
    const struct xf_commands *commands = mapped_header ? &mapped_header->commands : NULL;
    return store->control == XF_CANCELLED ||
           (commands && commands->count &&
            commands->latest[(commands->count - 1) % XF_COMMANDS_KEPT] % XF_CONTROLS == XF_CANCELLED);
}

static bool may_warn(void) {
    return !is_cancelled() && !__atomic_test_and_set(&backing.has_warned, __ATOMIC_RELAXED);
}

static void warn_once(long error, const char *consequence) {
    if (may_warn())
        warn("cannot write %s: %s. %s", raw_path, error_text(error), consequence);
}

// Going past this limit would raise SIGXFSZ.
static size_t largest_file(void) {
    uint64_t limit = resource_limit(RLIMIT_FSIZE);
    return limit < store_capacity ? limit / XF_PAGE * XF_PAGE : store_capacity;
}

static size_t used_size(void) {
    return (size_t)__atomic_load_n(&store_pages, __ATOMIC_RELAXED) * XF_PAGE;
}

// The store's pages may be smaller than the kernel's.
static void advise(void *start, size_t size, int advice) {
    size_t before = (uintptr_t)start % MEMORY_PAGE;
    SYSTEM(madvise, (char *)start - before, before + size, advice);
}

void backing_populate(void *start, size_t size) {
    enum { POPULATE_FOR_WRITING = 23 }; // Linux 5.14 has it; before that the faults come one by one
    advise(start, size, POPULATE_FOR_WRITING);
}

void backing_release(void *start, size_t size) {
    if (backing.mapped && size)
        advise(start, size, MADV_DONTNEED);
}

static long write_stretch(struct stretch stretch) {
    const size_t most = 1 << 20;
    for (size_t done = 0; done < stretch.size;) {
        char *start = (char *)store + stretch.at + done;
        size_t left = stretch.size - done;
        long written = SYSTEM(pwrite64, stretch.file, start, left < most ? left : most, stretch.offset + done);
        if (written <= 0)
            return written ?: -ENOSPC;
        if (store_log_pages) // or each copy would bring the whole log back into memory
            backing_release(start, (size_t)written);
        done += (size_t)written;
    }
    return 0;
}

static long reserve_stretch(struct stretch stretch) {
    long error;
    do
        error = SYSTEM(fallocate, stretch.file, 0, stretch.offset, stretch.size);
    while (error == -EINTR);
    return error;
}

// A refused MAP_FIXED would take the store's memory with it, so this maps elsewhere and then moves.
static long map_stretch(struct stretch stretch) {
    size_t size = stretch.size;
    long mapping = SYSTEM(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, stretch.file, stretch.offset);
    if (mapping < 0)
        return mapping;
    SYSTEM(munlock, mapping, size);
    // Reading ahead would fill the page cache with pages that no one uses. A log uses them all, at a fifth of the cost.
    if (!pat_log_is_asked)
        SYSTEM(madvise, mapping, size, MADV_RANDOM);
    long moved = SYSTEM(mremap, mapping, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, (char *)store + stretch.at);
    if (moved < 0)
        SYSTEM(munmap, mapping, size);
    return moved < 0 ? moved : 0;
}

static long free_stretch(struct stretch stretch) {
    return SYSTEM(fallocate, stretch.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, stretch.offset, stretch.size);
}

static long write_store(long file, size_t size) {
    return size > largest_file() ? -EFBIG : write_stretch((struct stretch){file, 0, size, 0});
}

static size_t ample_for(size_t needed) {
    size_t size = whole_pages(needed + needed / 2 / XF_PAGE * XF_PAGE + LEAST_GROWTH);
    return size < largest_file() ? size : largest_file();
}

static long allocate(long file, size_t needed) {
    size_t size = ample_for(needed);
    long error = size < needed ? -EFBIG : reserve_stretch((struct stretch){file, 0, size, 0});
    // Another thread may have asked for more meanwhile.
    size_t known = __atomic_load_n(&backing.reserved, __ATOMIC_RELAXED);
    while (!error && known < size &&
           !__atomic_compare_exchange_n(&backing.reserved, &known, size, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        ;
    return error;
}

static long map_file(const char *path, int flags) {
    long file = SYSTEM(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
    if (file < 0)
        return file;
    struct stat status = {0};
    long error = SYSTEM(fstat, file, &status);
    backing.reserved = 0;
    error = error ?: allocate(file, used_size());
    error = error ?: write_store(file, used_size());
    error = error ?: map_stretch((struct stretch){file, 0, store_mapped_size(), 0});
    SYSTEM(close, file);
    if (error)
        return error;
    backing.mapped = path;
    backing.inode = status.st_ino;
    return 0;
}

// Puts the member behind the first bytes of the store, from where it ends so far.
static long extend_member(long file, size_t needed) {
    lock_take(&backing.growth);
    size_t from = backing.reserved;
    long size = node_file_grow(needed, ample_for(needed));
    long error = size < 0 ? size : node_file_each(file, from, (size_t)size, reserve_stretch);
    error = error ?: store_widen((size_t)size + MEMORY_PAGE) ? 0 : -ENOMEM;
    error = error ?: from ? 0 : node_file_each(file, 0, needed, write_stretch);
    error = error ?: node_file_each(file, from, (size_t)size, map_stretch);
    if (!error)
        __atomic_store_n(&backing.reserved, (size_t)size, __ATOMIC_RELEASE);
    lock_release(&backing.growth);
    return error;
}

static long map_member(void) {
    long file = node_file_open_again();
    if (file < 0)
        return file;
    long error = extend_member(file, used_size());
    SYSTEM(close, file);
    backing.mapped = error ? NULL : raw_path;
    return error;
}

static bool maps_member(void) {
    return backing.mapped == raw_path && node_file_is_joined();
}

enum { LOCAL_FOLDERS = 3 };

static bool name_local_file(char path[PATH_MAX], unsigned choice, const char *raw_file) {
    const char *folders[LOCAL_FOLDERS] = {environment("TMPDIR") ?: "", "/tmp", "/dev/shm"};
    return format(path, PATH_MAX, "%s/pat-%lx-%s", folders[choice], store->job, base_name(raw_file)) &&
           folders[choice][0] == '/';
}

static const struct xf_header *map_header(const char *path, uint64_t offset) {
    long file = SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return NULL;
    struct stat status = {0};
    SYSTEM(fstat, file, &status);
    bool is_fit = status.st_uid == SYSTEM(geteuid, 0) && (uint64_t)status.st_size >= offset + XF_PAGE;
    long mapping = is_fit ? SYSTEM(mmap, 0, XF_PAGE, PROT_READ, MAP_SHARED, file, offset) : -1;
    SYSTEM(close, file);
    return mapping < 0 ? NULL : (const struct xf_header *)mapping;
}

const struct xf_header *backing_map_header(const char *raw_file) {
    static char path[PATH_MAX];
    const struct xf_header *header = NULL;
    for (unsigned choice = 0; !header && backing.mapped != raw_path && choice < LOCAL_FOLDERS; choice++)
        header = name_local_file(path, choice, raw_file) ? map_header(path, 0) : NULL;
    uint64_t offset = node_file_start_of(xf_member_name(store->pe, 0, 0));
    return mapped_header = header ?: map_header(offset ? node_file_path() : raw_file, offset);
}

static void map_local_file(const char *raw_file) {
    for (unsigned choice = 0; choice < LOCAL_FOLDERS; choice++) {
        if (!name_local_file(local_path, choice, raw_file))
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

static struct xf_header header_of_copy; // from before the rest, since other threads may take more pages meanwhile

static long write_header(struct stretch page) {
    long written = SYSTEM(pwrite64, page.file, &header_of_copy, sizeof header_of_copy, page.offset);
    return written < 0 ? written : 0;
}

// A member is written over, with the header last: records never move, so it is whole as far as either header says.
static long copy_to_member(void) {
    header_of_copy = *store;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    size_t used = used_size();
    long size = node_file_grow(used, ample_for(used));
    long file = size < 0 ? size : node_file_open_again();
    if (file < 0)
        return file;
    long error = node_file_each(file, XF_PAGE, used, write_stretch);
    error = error ?: node_file_each(file, 0, XF_PAGE, write_header);
    long closed = SYSTEM(close, file);
    return error ?: closed;
}

static long copy_to_raw_file(void) {
    static char draft[PATH_MAX];
    backing.copied_at_ns = store->elapsed_ns;
    if (node_file_is_joined())
        return copy_to_member();
    FORMAT(draft, "%s.part", raw_path);
    long file = SYSTEM(openat, AT_FDCWD, draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW,
                       arguments_file_mode(draft));
    if (file < 0)
        return file;
    long error = write_store(file, used_size());
    long closed = SYSTEM(close, file);
    error = error ?: closed ?: SYSTEM(renameat, AT_FDCWD, draft, AT_FDCWD, raw_path);
    if (error)
        SYSTEM(unlinkat, AT_FDCWD, draft, 0);
    return error;
}

bool backing_attach(const char *raw_file, void (*guard_faults)(void)) {
    FORMAT(raw_path, "%s", node_file_is_joined() ? node_file_path() : raw_file);
    backing.is_attached = true;
    store->flags &= ~(uint32_t)XF_COPIED;
    header_at_start = *store;
    if (guard_faults)
        guard_faults();
    if ((node_file_is_joined() ? map_member() : map_file(raw_path, 0)) == 0)
        return true;
    store->flags |= XF_COPIED;
    map_local_file(raw_file);
    long error = copy_to_raw_file();
    if (!error)
        return true;
    warn_once(error, "Nothing is measured");
    backing_remove();
    if (backing.mapped)
        SYSTEM(unlinkat, AT_FDCWD, local_path, 0);
    backing.is_attached = false;
    return false;
}

void backing_remove(void) {
    if (!node_file_is_joined()) {
        SYSTEM(unlinkat, AT_FDCWD, raw_path, 0);
        return;
    }
    node_file_remove_member();
    long file = node_file_open_again();
    node_file_each(file, XF_PAGE, MAX_FILE_SIZE, free_stretch);
    SYSTEM(close, file);
}

bool backing_is_attached(void) {
    return backing.is_attached;
}

// Puts private memory in the file's place, and is false if it cannot. A thread that comes meanwhile must not touch the
// store, and just tries its instruction again.
static bool leave_file(bool speaks) {
    long pid = SYSTEM(getpid, 0);
    if (__atomic_exchange_n(&backing.replacer, pid, __ATOMIC_ACQUIRE) == pid)
        return true;
    backing.is_lost = true;
    size_t done = backing.replaced_size, size = store_mapped_size();
    bool is_replaced = done == size || store_blank((char *)store + done, size - done);
    backing.replaced_size = is_replaced ? size : done;
    if (is_replaced && done == 0) {
        header_at_start.control = header_at_start.control_state.state = XF_STOPPED;
        *store = header_at_start;
        if (speaks && may_warn())
            warn("%s was cut short or overwritten, or its file system has failed. The run goes on unmeasured",
                 backing.mapped);
    }
    __atomic_store_n(&backing.replacer, 0, __ATOMIC_RELEASE);
    return is_replaced;
}

bool backing_fix(void *address) {
    void *page = (void *)((uintptr_t)address / MEMORY_PAGE * MEMORY_PAGE);
    if ((mapped_header && page == mapped_header) || node_file_maps(page))
        return store_blank(page, MEMORY_PAGE);
    if (!backing.mapped || (uintptr_t)address - (uintptr_t)store >= store_mapped_size())
        return false;
    // Under a limit on memory there may be room for no more than the page.
    return leave_file(true) || store_blank(page, MEMORY_PAGE);
}

void backing_abandon(void) {
    if (backing.mapped)
        leave_file(false);
}

// A file that is cut and then grows again gives no fault.
static void check_header(void) {
    if (backing.mapped && !backing.is_lost &&
        (store->pid != header_at_start.pid || store->start_ticks != header_at_start.start_ticks))
        leave_file(true);
}

// The mapped file, unless its name has gone to another or it has been cut.
static long open_again(void) {
    if (maps_member()) {
        if (node_file_is_intact())
            return node_file_open_again();
        leave_file(true);
        return -ESTALE;
    }
    size_t used = used_size();
    long file = SYSTEM(openat, AT_FDCWD, backing.mapped, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return file;
    struct stat status = {0};
    SYSTEM(fstat, file, &status);
    bool is_same = status.st_ino == backing.inode;
    if (is_same && (size_t)status.st_size >= used)
        return file;
    SYSTEM(close, file);
    if (is_same)
        leave_file(true);
    return -ESTALE;
}

static void grow(void *size) {
    long file = open_again();
    long error = file < 0 ? file : (maps_member() ? extend_member : allocate)(file, *(const size_t *)size);
    if (file >= 0)
        SYSTEM(close, file);
    if (error) {
        backing.failed_at_ticks = ticks();
        warn_once(error, "What was measured is kept, but new call paths are charged to their callers");
    }
}

static bool is_reserved(size_t size) {
    return !backing.is_lost && (!backing.mapped || size <= __atomic_load_n(&backing.reserved, __ATOMIC_ACQUIRE));
}

bool backing_reserve(size_t size) {
    if (is_reserved(size))
        return true;
    if (backing.is_lost || (backing.failed_at_ticks && ticks() - backing.failed_at_ticks < retry_period_ticks))
        return false;
    on_own_stack(grow, &size);
    return is_reserved(size);
}

void backing_maintain(void) {
    check_header();
    // A young run is copied more often, so that a kill never takes more than half of it.
    uint64_t period = backing.copied_at_ns < copy_period_ns ? backing.copied_at_ns : copy_period_ns;
    if (store->elapsed_ns >= backing.copied_at_ns + period)
        backing_flush();
}

void backing_flush(void) {
    if (!backing.is_attached || backing.mapped == raw_path || backing.is_lost || is_cancelled())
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
    check_header();
    if (backing.is_lost) {
        if (backing.mapped == local_path)
            SYSTEM(unlinkat, AT_FDCWD, local_path, 0);
        return false;
    }
    if (backing.mapped == raw_path) {
        // Other nodes see a mapped file's pages only once they are sent, which a close does.
        long file = open_again();
        error = file == -ENOENT || file == -ESTALE ? file : 0;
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
    node_file_forget();
    backing = (__typeof__(backing)){.has_warned = backing.has_warned};
}
