#include "buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/system.h"
#include "guard.h"

enum { CALLS_BEFORE_RUN = 3, GROWTH = 4 };

static bool flushes_unseen;

void buffer_flush_unseen(void) {
    flushes_unseen = true;
}

static uint64_t now_ns(const struct file *file) {
    struct timespec time = {0};
    if (file->rule->is_verbose)
        clock_gettime(CLOCK_MONOTONIC, &time);
    return timespec_ns(time);
}

static void count(struct tally *tally, ssize_t result, uint64_t ns) {
    tally->calls++;
    tally->bytes += result > 0 ? (uint64_t)result : 0;
    tally->ns += ns;
}

static size_t held(const struct file *file) {
    return file->end - file->start;
}

static ssize_t move_seen(const struct run *run, char *bytes, size_t size, off_t offset) {
    int saved_errno = errno, cancellation;
    ssize_t moved;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    if (run->direction == WRITING)
        moved = run->has_offset ? NEXT(pwrite)(run->descriptor, bytes, size, offset)
                                : NEXT(write)(run->descriptor, bytes, size);
    else
        moved = run->has_offset ? NEXT(pread)(run->descriptor, bytes, size, offset)
                                : NEXT(read)(run->descriptor, bytes, size);
    moved = moved < 0 ? -errno : moved;
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
    return moved;
}

// One call of the kernel's for the run. A failure is a negative errno.
static ssize_t move(struct file *file, char *bytes, size_t size, off_t offset) {
    const struct run *run = &file->run;
    uint64_t began_ns = now_ns(file);
    ssize_t moved = flushes_unseen && run->direction == WRITING
                        ? system_call(run->has_offset ? SYS_pwrite64 : SYS_write, run->descriptor, (long)bytes,
                                      (long)size, offset, 0, 0)
                        : move_seen(run, bytes, size, offset);
    count(&file->seen[run->direction], moved, now_ns(file) - began_ns);
    return moved;
}

// A bare system call may have closed the descriptor, and another file may have its number by now.
static bool is_still_open(const struct file *file) {
    struct stat status = {0};
    return SYSTEM(fstat, file->run.descriptor, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

static void flush(struct file *file) {
    ssize_t moved = is_still_open(file) ? 1 : -EBADF;
    while (held(file) && (moved > 0 || moved == -EINTR)) {
        moved = move(file, file->bytes + file->start, held(file), file->run.offset - (off_t)held(file));
        file->start += moved > 0 ? (size_t)moved : 0;
    }
    if (!held(file))
        return;
    file->error = moved < 0 ? (int)-moved : EIO;
    file->aside_for = "a failed write";
    const char *cause = file->error == ENOSPC   ? "the disk is full"
                        : file->error == EDQUOT ? "the quota is used up"
                        : file->error == EBADF  ? "its descriptor is gone"
                                                : "the write failed";
    runtime.warn("IOBUF could not write %lu bytes that it held for %s: %s (errno %d)", held(file), file->name, cause,
                 file->error);
}

// The run may go on after this.
static void drain(struct file *file) {
    if (held(file) && file->run.direction == WRITING)
        flush(file);
    else if (held(file) && !file->run.has_offset && is_still_open(file))
        SYSTEM(lseek, file->run.descriptor, -(off_t)held(file), SEEK_CUR);
    file->start = file->end = 0;
    file->kernel_offset = -1;
}

static void settle(struct file *file) {
    drain(file);
    file->run.calls = 0;
    file->run.ahead = 0;
}

static bool continues(const struct run *run, const struct transfer *transfer) {
    return run->descriptor == transfer->descriptor && run->direction == transfer->direction &&
           run->has_offset == transfer->has_offset && (!run->has_offset || run->offset == transfer->offset);
}

static bool is_small(const struct file *file, const struct transfer *transfer) {
    return transfer->size && transfer->size <= file->rule->size / 2;
}

static bool has_memory(struct file *file) {
    if (file->bytes)
        return true;
    long address = SYSTEM(mmap, 0, file->rule->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (address < 0)
        file->aside_for = "a lack of memory";
    else
        file->bytes = (char *)address;
    return file->bytes;
}

// A call that is in the kernel may change the bytes or the offset under what is read ahead.
static bool may_hold(struct file *file, const struct transfer *transfer) {
    return !file->aside_for && file->run.calls >= CALLS_BEFORE_RUN && continues(&file->run, transfer) &&
           is_small(file, transfer) &&
           (transfer->direction == WRITING ? !file->has_size_limit : file->rule->reads_ahead && !file->visitors) &&
           has_memory(file);
}

static bool hold_write(struct file *file, struct transfer *transfer) {
    if (file->end + transfer->size > file->rule->size)
        drain(file);
    if (file->error || !guard_copy(file->bytes + file->end, transfer->bytes, transfer->size))
        return false;
    file->end += transfer->size;
    transfer->result = (ssize_t)transfer->size;
    return true;
}

// The amount grows as the run goes on, so a short one costs little.
static void read_ahead(struct file *file, size_t wanted) {
    struct run *run = &file->run;
    memmove(file->bytes, file->bytes + file->start, held(file));
    file->end = held(file);
    file->start = 0;
    size_t ahead = GROWTH * (run->ahead > wanted ? run->ahead : wanted), room = file->rule->size - file->end;
    run->ahead = ahead < room ? ahead : room;
    ssize_t moved = move(file, file->bytes + file->end, run->ahead, run->offset + (off_t)file->end);
    file->end += moved > 0 ? (size_t)moved : 0;
    file->kernel_offset = -1;
}

// A read that would be short is left to the kernel.
static bool hold_read(struct file *file, struct transfer *transfer) {
    if (held(file) < transfer->size)
        read_ahead(file, transfer->size);
    if (held(file) < transfer->size || !guard_copy(transfer->bytes, file->bytes + file->start, transfer->size))
        return false;
    file->start += transfer->size;
    transfer->result = (ssize_t)transfer->size;
    return true;
}

bool buffer_serve(struct transfer *transfer) {
    struct file *file = transfer->file;
    transfer->began_ns = now_ns(file);
    guard_lock(&file->lock);
    bool is_served =
        may_hold(file, transfer) && (transfer->direction == WRITING ? hold_write : hold_read)(file, transfer);
    if (is_served)
        file->run.offset += transfer->result;
    else
        drain(file);
    int error = file->error;
    if (error) {
        file->error = 0;
        transfer->result = -1;
        is_served = true;
    }
    transfer->passed_on_ns = now_ns(file);
    if (is_served)
        count(&file->asked[transfer->direction], transfer->result, transfer->passed_on_ns - transfer->began_ns);
    else
        file->visitors++;
    guard_unlock(&file->lock);
    if (error)
        errno = error;
    return is_served;
}

// A fork in a signal handler clears the count under a visitor.
static void end_visit(struct file *file) {
    file->visitors -= file->visitors > 0;
}

void buffer_note(const struct transfer *transfer) {
    struct file *file = transfer->file;
    uint64_t ended_ns = now_ns(file);
    guard_lock(&file->lock);
    end_visit(file);
    count(&file->asked[transfer->direction], transfer->result, ended_ns - transfer->began_ns);
    count(&file->seen[transfer->direction], transfer->result, ended_ns - transfer->passed_on_ns);
    drain(file);
    unsigned calls = continues(&file->run, transfer) ? file->run.calls : 0;
    bool is_whole = is_small(file, transfer) && transfer->result == (ssize_t)transfer->size;
    file->run = (struct run){.descriptor = transfer->descriptor,
                             .direction = transfer->direction,
                             .has_offset = transfer->has_offset,
                             .offset = is_whole ? transfer->offset + transfer->result : 0,
                             .calls = is_whole ? calls + 1 : 0};
    guard_unlock(&file->lock);
}

off_t buffer_tell(struct file *file, int descriptor) {
    const struct run *run = &file->run;
    off_t offset = -1;
    guard_lock(&file->lock);
    // Where an appended byte lands is not known until it does.
    if (run->calls && run->descriptor == descriptor && !run->has_offset && !file->visitors && !file->aside_for) {
        if (file->kernel_offset < 0 && !(held(file) && SYSTEM(fcntl, descriptor, F_GETFL) & O_APPEND))
            offset = SYSTEM(lseek, descriptor, 0, SEEK_CUR);
        else
            offset = file->kernel_offset;
        if (offset >= 0 && held(file)) {
            file->kernel_offset = offset;
            offset += run->direction == WRITING ? (off_t)held(file) : -(off_t)held(file);
        }
    }
    guard_unlock(&file->lock);
    return offset < 0 ? -1 : offset;
}

void buffer_enter(struct file *file) {
    if (!file)
        return;
    guard_lock(&file->lock);
    settle(file);
    file->visitors++;
    guard_unlock(&file->lock);
}

void buffer_leave(struct file *file) {
    if (!file)
        return;
    guard_lock(&file->lock);
    settle(file);
    end_visit(file);
    guard_unlock(&file->lock);
}

int buffer_take_error(struct file *file) {
    if (!file)
        return 0;
    guard_lock(&file->lock);
    int error = file->error;
    file->error = 0;
    guard_unlock(&file->lock);
    return error;
}

void buffer_settle(struct file *file, unsigned directions) {
    // The end is cleared only once a flush is over.
    if (!__atomic_load_n(&file->end, __ATOMIC_ACQUIRE))
        return;
    guard_lock(&file->lock);
    if (directions & 1u << file->run.direction && guard_is_owner())
        settle(file);
    guard_unlock(&file->lock);
}

void buffer_stand_aside(struct file *file, const char *reason) {
    guard_lock(&file->lock);
    settle(file);
    file->aside_for = file->aside_for ?: reason;
    guard_unlock(&file->lock);
}

static uint64_t megabytes_a_second(const struct tally *tally) {
    return tally->ns ? tally->bytes * 1000 / tally->ns : 0;
}

void buffer_report(struct file *file) {
    static const char *const verbs[] = {[READING] = "read", [WRITING] = "write"};
    guard_lock(&file->lock);
    const char *reason = file->aside_for ?: "";
    for (enum direction direction = READING; file->rule->is_verbose && direction <= WRITING; direction++) {
        struct tally *asked = &file->asked[direction], *seen = &file->seen[direction];
        if (asked->calls)
            runtime.say(
                "IOBUF %s %s: program %lu calls, %lu bytes, %lu MB/s; kernel %lu calls, %lu bytes, %lu MB/s%s%s",
                verbs[direction], file->name, asked->calls, asked->bytes, megabytes_a_second(asked), seen->calls,
                seen->bytes, megabytes_a_second(seen), *reason ? "; unbuffered after " : "", reason);
        *asked = *seen = (struct tally){0};
    }
    guard_unlock(&file->lock);
}

void buffer_free(struct file *file) {
    guard_lock(&file->lock);
    if (file->bytes)
        SYSTEM(munmap, file->bytes, file->rule->size);
    file->bytes = NULL;
    file->start = file->end = 0;
    file->aside_for = "its close";
    guard_unlock(&file->lock);
}
