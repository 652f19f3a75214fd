#include "files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/system.h"
#include "guard.h"

enum { MOST_FILES = 1024, MOST_DESCRIPTORS = 1 << 20, SHUNNED_BITS = 1 << 18, MEMORY_DEVICES = 1 };

// What a descriptor leads to. A channel is a pipe, a socket, a terminal or the like.
enum { UNKNOWN, OTHER, CHANNEL, FIRST_FILE };

static int lock; // taken before that of a file
static struct file files[MOST_FILES];
static unsigned slots_used, open_count;
static uint16_t entries[MOST_DESCRIPTORS];
static unsigned entries_used;
static uint8_t shunned[SHUNNED_BITS / 8]; // by hash; a collision only costs speed
static int pauses = 1;
static bool has_ended;

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

void files_pause(int step) {
    __atomic_add_fetch(&pauses, step, __ATOMIC_SEQ_CST);
}

void files_start(void) {
    guard_start();
    files_pause(-1);
}

static bool is_in_table(int descriptor) {
    return (unsigned)descriptor < MOST_DESCRIPTORS;
}

static bool may_lock(void) {
    return !guard_is_inside() && !LOAD(has_ended);
}

static bool is_idle(void) {
    return !LOAD(open_count) || !may_lock();
}

static struct file *file_in(unsigned entry) {
    return entry >= FIRST_FILE ? &files[entry - FIRST_FILE] : NULL;
}

static struct file *file_with(const struct stat *status) {
    for (struct file *file = files; file < files + slots_used; file++)
        if (file->descriptors && file->inode == status->st_ino && file->device == status->st_dev)
            return file;
    return NULL;
}

static void set_entry(int descriptor, unsigned entry) {
    if ((unsigned)descriptor >= entries_used)
        entries_used = (unsigned)descriptor + 1;
    STORE(entries[descriptor], (uint16_t)entry);
}

static void attach(int descriptor, struct file *file) {
    if (!file->descriptors++)
        STORE(open_count, open_count + 1);
    if (descriptor == STDERR_FILENO) // libc and the runtime write there unseen
        buffer_stand_aside(file, "its use as standard error");
    set_entry(descriptor, FIRST_FILE + (unsigned)(file - files));
}

static int detach(int descriptor) {
    struct file *file = file_in(entries[descriptor]);
    STORE(entries[descriptor], UNKNOWN);
    if (!file)
        return 0;
    buffer_enter(file);
    buffer_leave(file);
    int error = buffer_take_error(file);
    if (!--file->descriptors) {
        buffer_report(file);
        buffer_free(file);
        STORE(open_count, open_count - 1);
    }
    return error;
}

// One that came about in an unknown way may be shared with another process.
static unsigned identify(int descriptor) {
    struct stat status = {0};
    if (SYSTEM(fstat, descriptor, &status) < 0 || S_ISDIR(status.st_mode)) // closedir is not seen
        return UNKNOWN;
    struct file *file = file_with(&status);
    bool is_quiet = S_ISREG(status.st_mode) || (S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES);
    unsigned entry = is_quiet ? OTHER : CHANNEL;
    if (file)
        buffer_stand_aside(file, "its use by another name");
    if (is_in_table(descriptor) && file)
        attach(descriptor, file);
    else if (is_in_table(descriptor))
        set_entry(descriptor, entry);
    return file ? FIRST_FILE + (unsigned)(file - files) : entry;
}

static unsigned entry_of(int descriptor) {
    if (descriptor < 0 || is_idle())
        return UNKNOWN;
    unsigned entry = is_in_table(descriptor) ? LOAD(entries[descriptor]) : UNKNOWN;
    if (entry != UNKNOWN || !guard_is_owner())
        return entry;
    guard_lock(&lock);
    entry = (is_in_table(descriptor) ? entries[descriptor] : UNKNOWN) ?: identify(descriptor);
    guard_unlock(&lock);
    return entry;
}

struct file *file_of(int descriptor) {
    return file_in(entry_of(descriptor));
}

static uint8_t *shunned_byte(const struct stat *status, uint8_t *bit) {
    uint64_t hash = mix(mix(0, status->st_dev), status->st_ino) % SHUNNED_BITS;
    *bit = (uint8_t)(1 << hash % 8);
    return &shunned[hash / 8];
}

// The files of /proc and its like have no blocks, and each call on one means something.
static bool is_plain_file(int descriptor, const struct stat *status) {
    struct statfs system = {0};
    return S_ISREG(status->st_mode) && SYSTEM(fstatfs, descriptor, &system) == 0 && system.f_blocks;
}

static struct file *new_file(const struct stat *status, const struct rule *rule, const char *name) {
    struct file *file = files;
    while (file < files + slots_used && file->descriptors)
        file++;
    if (file == files + MOST_FILES)
        return NULL;
    struct rlimit limit = {0};
    SYSTEM(prlimit64, 0, RLIMIT_FSIZE, 0, &limit);
    uint8_t bit, *byte = shunned_byte(status, &bit);
    guard_lock(&file->lock);
    file->device = status->st_dev;
    file->inode = status->st_ino;
    file->rule = rule;
    file->aside_for = LOAD(*byte) & bit ? "mmap" : NULL;
    file->has_size_limit = limit.rlim_cur != RLIM_INFINITY;
    file->error = 0;
    file->run = (struct run){0};
    file->kernel_offset = -1;
    memset(file->asked, 0, sizeof file->asked);
    memset(file->seen, 0, sizeof file->seen);
    size_t length = strlen(name), cut = length < sizeof file->name ? 0 : length + 1 - sizeof file->name;
    memcpy(file->name, name + cut, length + 1 - cut);
    guard_unlock(&file->lock);
    if (file == files + slots_used)
        STORE(slots_used, slots_used + 1);
    return file;
}

static void take(int descriptor, const struct rule *rule, const char *name) {
    struct stat status = {0};
    long flags = SYSTEM(fcntl, descriptor, F_GETFL);
    if (flags & O_PATH || SYSTEM(fstat, descriptor, &status) < 0)
        return;
    struct file *file = file_with(&status);
    if (!file && is_plain_file(descriptor, &status) && (file = new_file(&status, rule, name)))
        for (unsigned other = 0; other < entries_used; other++) // it may lead to this file
            if (entries[other] == OTHER)
                STORE(entries[other], UNKNOWN);
    if (!file)
        return;
    attach(descriptor, file);
    if (flags & (O_SYNC | O_DSYNC | O_DIRECT))
        buffer_stand_aside(file, "O_SYNC or O_DIRECT");
    if (entries[STDERR_FILENO] == UNKNOWN)
        identify(STDERR_FILENO);
}

static bool may_change_table(int descriptor) {
    return is_in_table(descriptor) && may_lock() && guard_is_owner();
}

void files_opened(int descriptor, const struct rule *rule, const char *name) {
    files_forget(descriptor);
    if (!rule || !may_change_table(descriptor))
        return;
    guard_lock(&lock);
    if (!LOAD(pauses) && entries[descriptor] < FIRST_FILE)
        take(descriptor, rule, name);
    guard_unlock(&lock);
}

void files_duplicated(int old, int descriptor) {
    if (old == descriptor || descriptor < 0)
        return;
    struct file *file = file_of(old);
    files_forget(descriptor);
    if (!file || !may_change_table(descriptor))
        return;
    guard_lock(&lock);
    if (file->descriptors && entries[descriptor] < FIRST_FILE)
        attach(descriptor, file);
    guard_unlock(&lock);
}

int files_forget(int descriptor) {
    if (!is_in_table(descriptor) || LOAD(entries[descriptor]) == UNKNOWN || !may_change_table(descriptor))
        return 0;
    guard_lock(&lock);
    int error = detach(descriptor);
    guard_unlock(&lock);
    return error;
}

void files_forget_range(unsigned first, unsigned last) {
    for (unsigned descriptor = first; descriptor <= last && descriptor < LOAD(entries_used); descriptor++)
        files_forget((int)descriptor);
}

void files_shun(int descriptor) {
    struct stat status = {0};
    if (SYSTEM(fstat, descriptor, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    uint8_t bit, *byte = shunned_byte(&status, &bit);
    __atomic_fetch_or(byte, bit, __ATOMIC_SEQ_CST);
    struct file *file = file_of(descriptor);
    if (file)
        buffer_stand_aside(file, "mmap");
}

void files_settle(unsigned directions) {
    for (unsigned slot = 0; !is_idle() && slot < LOAD(slots_used); slot++)
        buffer_settle(&files[slot], directions);
}

void files_settle_for(int descriptor, unsigned directions) {
    if (entry_of(descriptor) == CHANNEL)
        files_settle(directions);
}

void files_stand_aside(const char *reason) {
    if (!may_lock() || !guard_is_owner())
        return;
    guard_lock(&lock);
    for (struct file *file = files; file < files + slots_used; file++)
        if (file->descriptors)
            buffer_stand_aside(file, reason);
    guard_unlock(&lock);
}

void files_stop(const char *reason) {
    if (!guard_is_owner())
        return;
    files_pause(1);
    files_stand_aside(reason);
}

void files_report(void) {
    if (is_idle() || !guard_is_owner())
        return;
    for (unsigned slot = 0; slot < LOAD(slots_used); slot++)
        buffer_report(&files[slot]);
}

void files_end(void) {
    if (!guard_is_owner())
        return;
    files_stop(FOR_NO_FAULT);
    files_report();
    STORE(has_ended, true);
}

// What is held, and any error, is the parent's.
void files_restart(void) {
    guard_start();
    lock = 0;
    for (struct file *file = files; file < files + slots_used; file++) {
        file->lock = 0;
        buffer_free(file);
        file->aside_for = "fork";
        file->visitors = 0;
        file->error = 0;
        memset(file->asked, 0, sizeof file->asked);
        memset(file->seen, 0, sizeof file->seen);
    }
}
