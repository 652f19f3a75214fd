// Mappings of one file are coherent under one kernel and one mount, whatever the file system. So the file's name holds
// both, and its ranks divide it by atomic steps on its mapped head. They need no lock, which not every file system has,
// and which a stopped rank would keep. No other node writes to it, so a parallel file system has nothing to arbitrate.
#include "store/node_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/system.h"
#include "base/text.h"
#include "store/arguments.h"
#include "store/store.h"

_Static_assert(sizeof(struct xf_node_file) % (64 << 10) == 0, "extents start on pages, of any size");

// The rest is kept for ranks, whose children may be many.
enum { MEMBERS_FOR_ALL = XF_MEMBERS / 4 * 3 };

static char path[PATH_MAX];
static struct xf_node_file *head;
static ino_t inode;

static struct {
    struct xf_member *member;
    uint64_t name;
    uint64_t extents[XF_EXTENTS]; // as in the head, which others can overwrite
    unsigned count;
    size_t size;
} own;

static bool choose_name(const char *directory) {
    char boot[40];
    struct utsname system = {0};
    struct stat folder = {0};
    if (read_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot) <= 0 ||
        SYSTEM(newfstatat, AT_FDCWD, directory, &folder, 0) < 0)
        return false;
    SYSTEM(uname, &system);
    const char *host = system.nodename;
    int length = 0;
    while (host[length] > ' ' && host[length] != '.' && host[length] != '/')
        length++;
    return FORMAT(path, "%s/xf-files/node.%.*s.%lx.xf", directory, length, host,
                  text_hash(text_hash(folder.st_dev, boot), host));
}

// Any number of ranks may do this at once, while others are at work.
static long make_head(long file) {
    long error;
    do
        error = SYSTEM(fallocate, file, 0, 0, sizeof *head);
    while (error == -EINTR);
    if (error == -EOPNOTSUPP || error == -ENOSYS || error == -EINVAL)
        error = SYSTEM(pwrite64, file, "", 1, sizeof *head - 1);
    return error < 0 ? error : SYSTEM(pwrite64, file, XF_NODE_FILE_MAGIC, sizeof head->magic, 0);
}

bool node_file_open(const char *directory, bool may_create) {
    node_file_close();
    // A limit that each rank's file would keep must not be divided among them.
    if (resource_limit(RLIMIT_FSIZE) / XF_MEMBERS < MAX_FILE_SIZE || !choose_name(directory))
        return false;
    int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | (may_create ? O_CREAT : 0);
    long file = SYSTEM(openat, AT_FDCWD, path, flags, may_create ? arguments_file_mode(path) : 0);
    if (file < 0)
        return false;
    struct stat status = {0};
    SYSTEM(fstat, file, &status);
    bool is_fit = S_ISREG(status.st_mode) && status.st_nlink == 1 && status.st_uid == SYSTEM(geteuid, 0) &&
                  (may_create ? make_head(file) >= 0 : (size_t)status.st_size >= sizeof *head);
    long mapping = is_fit ? SYSTEM(mmap, 0, sizeof *head, PROT_READ | PROT_WRITE, MAP_SHARED, file) : -1;
    SYSTEM(close, file);
    if (mapping < 0)
        return false;
    SYSTEM(munlock, mapping, sizeof *head);
    SYSTEM(madvise, mapping, sizeof *head, MADV_RANDOM);
    head = (struct xf_node_file *)mapping;
    inode = status.st_ino;
    return true;
}

void node_file_close(void) {
    if (head)
        SYSTEM(munmap, head, sizeof *head);
    head = NULL;
}

const char *node_file_path(void) {
    return path;
}

long node_file_open_again(void) {
    long file = SYSTEM(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status = {0};
    if (file < 0 || (SYSTEM(fstat, file, &status) == 0 && status.st_ino == inode))
        return file;
    SYSTEM(close, file);
    return -ESTALE;
}

bool node_file_maps(const void *address) {
    return head && (uintptr_t)address - (uintptr_t)head < sizeof *head;
}

static struct xf_member *find(uint64_t name) {
    for (unsigned i = 0; head && i < XF_MEMBERS; i++) {
        uint64_t found = __atomic_load_n(&head->members[i].name, __ATOMIC_ACQUIRE);
        if (!found || found == name)
            return found ? &head->members[i] : NULL;
    }
    return NULL;
}

// Of two that add one name, the second meets the first on its way to a free place.
static long add(uint64_t name, struct xf_member **member) {
    bool is_rank = !(name << (64 - XF_PID_BITS - XF_IMAGE_BITS));
    for (unsigned i = 0; head && i < (is_rank ? XF_MEMBERS : MEMBERS_FOR_ALL); i++) {
        *member = &head->members[i];
        uint64_t found = __atomic_load_n(&(*member)->name, __ATOMIC_ACQUIRE);
        if (!found &&
            __atomic_compare_exchange_n(&(*member)->name, &found, name, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return 0;
        if (found == name)
            return -EEXIST;
    }
    return -ENOSPC;
}

static uint64_t offset_of(uint64_t extent) {
    return (extent >> 32) * XF_PAGE;
}

bool node_file_holds(uint64_t name) {
    return find(name);
}

uint64_t node_file_start_of(uint64_t name) {
    const struct xf_member *member = find(name);
    return member ? offset_of(member->extents[0]) : 0;
}

long node_file_join(uint64_t name) {
    struct xf_member *member;
    long error = add(name, &member);
    if (!error)
        own = (__typeof__(own)){.member = member, .name = name};
    return error;
}

bool node_file_is_joined(void) {
    return own.member;
}

bool node_file_is_intact(void) {
    return __atomic_load_n(&own.member->name, __ATOMIC_ACQUIRE) == own.name;
}

void node_file_forget(void) {
    own.member = NULL;
}

void node_file_remove_member(void) {
    __atomic_fetch_or(&own.member->flags, XF_MEMBER_REMOVED, __ATOMIC_RELEASE);
}

// Returns 0 where writing to the extent would raise SIGXFSZ.
static uint64_t take_extent(size_t size) {
    uint64_t page =
        sizeof *head / XF_PAGE + __atomic_fetch_add(&head->pages, whole_pages(size) / XF_PAGE, __ATOMIC_ACQ_REL);
    return page >> 32 || page * XF_PAGE + size > resource_limit(RLIMIT_FSIZE) ? 0 : page << 32 | size;
}

long node_file_grow(size_t needed, size_t ample) {
    if (needed <= own.size)
        return (long)own.size;
    uint64_t extent = own.count < XF_EXTENTS && needed <= ample ? take_extent(ample - own.size) : 0;
    // A head that has been emptied would hand out the extents of others.
    if (!node_file_is_intact())
        return -ESTALE;
    if (!extent)
        return -EFBIG;
    own.extents[own.count] = extent;
    __atomic_store_n(&own.member->extents[own.count++], extent, __ATOMIC_RELEASE);
    return (long)(own.size = ample);
}

long node_file_each(long file, size_t from, size_t to, long (*work)(struct stretch)) {
    long error = 0;
    for (size_t i = 0, start = 0, end; !error && i < own.count && start < to; i++, start = end) {
        end = start + (uint32_t)own.extents[i];
        if (end <= from)
            continue;
        size_t at = start > from ? start : from;
        struct stretch stretch = {file, at, (end < to ? end : to) - at, offset_of(own.extents[i]) + at - start};
        // The program may have lowered the limit since the extent was taken.
        error = stretch.offset + stretch.size > resource_limit(RLIMIT_FSIZE) ? -EFBIG : work(stretch);
    }
    return error;
}

bool node_file_append(uint64_t name, const struct iovec *parts, unsigned count, size_t size) {
    struct xf_member *member;
    if (add(name, &member) == -ENOSPC)
        return false;
    uint32_t place = __atomic_fetch_add(&member->appended, 1, __ATOMIC_ACQ_REL);
    uint64_t extent = place < XF_EXTENTS ? take_extent(size) : 0;
    if (!extent || member->name != name || !text_after(head->magic, XF_NODE_FILE_MAGIC))
        return false;
    long file = node_file_open_again();
    bool is_written = SYSTEM(pwritev, file, parts, count, offset_of(extent), 0) == (long)size;
    if (SYSTEM(close, file) < 0 || !is_written)
        return false;
    __atomic_store_n(&member->extents[place], extent, __ATOMIC_RELEASE);
    return true;
}

// The first to come makes the entry under its own rank, so one that is about to remove an earlier entry does no harm.
long node_file_count_in(unsigned rank) {
    if (!own.member)
        return rank;
    __atomic_fetch_or(&own.member->flags, XF_MEMBER_RUNNING, __ATOMIC_RELAXED);
    uint64_t before = __atomic_load_n(&head->running, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(&head->running, &before, ((uint32_t)before ? before : (uint64_t)rank << 32) + 1,
                                        true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
        ;
    return (uint32_t)before ? NO_ENTRY : (long)rank;
}

long node_file_count_out(unsigned rank) {
    struct xf_member *first = find(xf_member_name(rank, 0, 0));
    if (!first)
        return rank;
    if (!(__atomic_fetch_and(&first->flags, ~(uint32_t)XF_MEMBER_RUNNING, __ATOMIC_ACQ_REL) & XF_MEMBER_RUNNING))
        return NO_ENTRY;
    uint64_t after = __atomic_sub_fetch(&head->running, 1, __ATOMIC_ACQ_REL);
    return (uint32_t)after ? NO_ENTRY : (long)(after >> 32);
}
