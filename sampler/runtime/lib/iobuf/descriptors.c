// The calls that make descriptors, and the other ways to a file: by a descriptor, or by a path.
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "calls.h"

THREAD_LOCAL int mpi_depth;

void note_open(int descriptor, const char *path) {
    if (descriptor >= 0)
        files_opened(descriptor, path && !mpi_depth ? rule_for(path) : NULL, path);
}

#define OPEN(symbol, path)                                                                                             \
    WRAPPER(symbol) {                                                                                                  \
        int descriptor = (int)ALL_SETTLED(PASS_ON(symbol));                                                            \
        note_open(descriptor, (const char *)path);                                                                     \
        return descriptor;                                                                                             \
    }

// With m in its mode, a stream maps its file.
static long note_mode(FILE *stream, const char *mode) {
    if (stream && memchr(mode, 'm', strcspn(mode, ",")))
        files_shun(stream->_fileno);
    return (long)stream;
}

static long note_stream(FILE *stream, long path, long mode) {
    if (stream)
        note_open(stream->_fileno, (const char *)path);
    return note_mode(stream, (const char *)mode);
}

#define OPEN_STREAM(symbol)                                                                                            \
    WRAPPER(symbol) {                                                                                                  \
        return note_stream((FILE *)ALL_SETTLED(PASS_ON(symbol)), a, b);                                                \
    }

// It writes the stream's last bytes, and then replaces or closes the descriptor unseen.
#define REOPEN_STREAM(symbol)                                                                                          \
    WRAPPER(symbol) {                                                                                                  \
        int old = ((FILE *)c)->_fileno;                                                                                \
        struct file *file = file_of(old);                                                                              \
        if (file)                                                                                                      \
            buffer_stand_aside(file, "freopen");                                                                       \
        FILE *stream = (FILE *)ALL_SETTLED(PASS_ON(symbol));                                                           \
        files_forget(old);                                                                                             \
        return note_stream(stream, a, b);                                                                              \
    }

WRAPPER(fdopen) {
    return note_mode((FILE *)SETTLED(a, PASS_ON(fdopen)), (const char *)b);
}

#define DUPLICATE(symbol, replaced)                                                                                    \
    WRAPPER(symbol) {                                                                                                  \
        int descriptor = (int)SETTLED(replaced, PASS_ON(symbol));                                                      \
        files_duplicated((int)a, descriptor);                                                                          \
        return descriptor;                                                                                             \
    }

// Processes that lock records share more than that file: a database has its journal beside it.
static void before_record_lock(int descriptor) {
    if (file_of(descriptor))
        files_stop("a lock");
}

static void before_control(int descriptor, int command, long argument) {
    struct file *file = file_of(descriptor);
    if (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW)
        before_record_lock(descriptor);
    else if (file && command == F_SETFL && argument & O_DIRECT)
        buffer_stand_aside(file, "O_DIRECT");
}

static long after_control(int descriptor, int command, int result) {
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        files_duplicated(descriptor, result);
    return result;
}

#define CONTROL(symbol)                                                                                                \
    WRAPPER(symbol) {                                                                                                  \
        before_control((int)a, (int)b, c);                                                                             \
        return after_control((int)a, (int)b, (int)ALL_SETTLED(SETTLED(a, PASS_ON(symbol))));                           \
    }

#define LOCK(symbol)                                                                                                   \
    WRAPPER(symbol) {                                                                                                  \
        before_record_lock((int)a);                                                                                    \
        return ALL_SETTLED(PASS_ON(symbol));                                                                           \
    }

// Those of one type name a second file, as FICLONE does.
WRAPPER(ioctl) {
    enum { FILE_SYSTEMS = 0x94 };
    if ((b >> 8 & 0xff) == FILE_SYSTEMS)
        files_settle(EITHER);
    return SETTLED(a, PASS_ON(ioctl));
}

WRAPPER(close_range) {
    files_settle(EITHER);
    files_forget_range((unsigned)a, (unsigned)b);
    return PASS_ON(close_range);
}

WRAPPER(closefrom) {
    files_settle(EITHER);
    files_forget_range((int)a < 0 ? 0 : (unsigned)a, ~0u);
    return PASS_ON(closefrom);
}

// From glibc 2.37 on, dprintf has no stream. Before that, its stream passes the buffer.
#define PRINT(symbol)                                                                                                  \
    WRAPPER(symbol) {                                                                                                  \
        files_settle_for((int)a, 1 << WRITING);                                                                        \
        return SETTLED(a, PASS_ON(symbol));                                                                            \
    }

#define ON_DESCRIPTOR(symbol, descriptor)                                                                              \
    WRAPPER(symbol) {                                                                                                  \
        return SETTLED(descriptor, PASS_ON(symbol));                                                                   \
    }

#define COPY(symbol, one, other)                                                                                       \
    WRAPPER(symbol) {                                                                                                  \
        files_settle(EITHER);                                                                                          \
        struct file *first = file_of((int)one);                                                                        \
        buffer_enter(first);                                                                                           \
        long moved = SETTLED(other, PASS_ON(symbol));                                                                  \
        buffer_leave(first);                                                                                           \
        return moved;                                                                                                  \
    }

#define ON_ALL(symbol)                                                                                                 \
    WRAPPER(symbol) {                                                                                                  \
        return ALL_SETTLED(PASS_ON(symbol));                                                                           \
    }

// The work is done later, by threads of libc's own.
#define ASYNCHRONOUS(symbol)                                                                                           \
    WRAPPER(symbol) {                                                                                                  \
        files_stand_aside(#symbol);                                                                                    \
        return PASS_ON(symbol);                                                                                        \
    }

#define AND_64(wrapper, symbol, ...) wrapper(symbol, ##__VA_ARGS__) wrapper(symbol##64, ##__VA_ARGS__)

// clang-format off
AND_64(OPEN, open, a)
AND_64(OPEN, __open, a)
AND_64(OPEN, openat, b)
AND_64(OPEN, creat, a)
OPEN(__open_2, a)
OPEN(__open64_2, a)
OPEN(__openat_2, b)
OPEN(__openat64_2, b)
AND_64(OPEN_STREAM, fopen)
AND_64(REOPEN_STREAM, freopen)
DUPLICATE(dup, -1)
DUPLICATE(dup2, b)
DUPLICATE(__dup2, b)
DUPLICATE(dup3, b)
AND_64(CONTROL, fcntl)
CONTROL(__fcntl)
AND_64(LOCK, lockf)
PRINT(vdprintf) // the runtime's dprintf calls it
PRINT(__vdprintf_chk)
AND_64(ON_DESCRIPTOR, fstat, a)
AND_64(ON_DESCRIPTOR, __fxstat, b)
AND_64(ON_DESCRIPTOR, ftruncate, a)
AND_64(ON_DESCRIPTOR, fallocate, a)
AND_64(ON_DESCRIPTOR, posix_fallocate, a)
AND_64(ON_DESCRIPTOR, posix_fadvise, a)
ON_DESCRIPTOR(futimens, a)
ON_DESCRIPTOR(futimes, a)
ON_DESCRIPTOR(fchmod, a)
ON_DESCRIPTOR(fchown, a)
AND_64(COPY, sendfile, a, b)
COPY(copy_file_range, a, c)
COPY(splice, a, c)
AND_64(ASYNCHRONOUS, aio_read)
AND_64(ASYNCHRONOUS, aio_write)
AND_64(ASYNCHRONOUS, aio_fsync)
AND_64(ASYNCHRONOUS, lio_listio)
AND_64(ON_ALL, stat)
AND_64(ON_ALL, lstat)
AND_64(ON_ALL, fstatat)
AND_64(ON_ALL, __xstat)
AND_64(ON_ALL, __lxstat)
AND_64(ON_ALL, __fxstatat)
AND_64(ON_ALL, truncate)
AND_64(ON_ALL, ftw)
AND_64(ON_ALL, nftw)
ON_ALL(statx) ON_ALL(fts_read) ON_ALL(fts64_read) ON_ALL(access) ON_ALL(faccessat) ON_ALL(sync) ON_ALL(flock)
ON_ALL(utime) ON_ALL(utimes) ON_ALL(lutimes) ON_ALL(futimesat) ON_ALL(utimensat)
ON_ALL(chmod) ON_ALL(fchmodat) ON_ALL(chown) ON_ALL(lchown) ON_ALL(fchownat)
// A name that comes or goes may tell another process that a file is complete.
ON_ALL(rename) ON_ALL(renameat) ON_ALL(renameat2) ON_ALL(link) ON_ALL(linkat) ON_ALL(symlink) ON_ALL(symlinkat)
ON_ALL(unlink) ON_ALL(unlinkat) ON_ALL(remove) ON_ALL(mkdir) ON_ALL(mkdirat) ON_ALL(rmdir)
// So may these.
ON_ALL(send) ON_ALL(sendto) ON_ALL(recv) ON_ALL(__recv_chk) ON_ALL(recvfrom) ON_ALL(__recvfrom_chk) ON_ALL(recvmsg)
ON_ALL(kill) ON_ALL(killpg) ON_ALL(sigqueue) ON_ALL(raise)
ON_ALL(wait) ON_ALL(waitpid) ON_ALL(waitid) ON_ALL(wait3) ON_ALL(wait4) ON_ALL(system)
    // clang-format on
