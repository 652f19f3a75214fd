// The POSIX calls on files. The C++ and Fortran libraries do their I/O through these as well.
//
// Arguments are passed on as the machine words that they are, so one shape fits every function,
// variadic open included.
#include "wrap/io.h"
#include "base/words.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/system.h"
#include "wrap/files.h"

#ifndef SYS_io_uring_enter
#define SYS_io_uring_enter 426
#endif

#define PASS_ON(symbol) ((long (*)(WORDS))NEXT_NAMED(#symbol))(a, b, c, d, e, f)
#define WRAPPER(symbol)                                                                                                \
    EXPORT long wrap_##symbol(WORDS) __asm__(#symbol);                                                                 \
    long wrap_##symbol(WORDS)

// The first argument is the descriptor, and the result is the number of bytes.
#define TRANSFER(symbol, name, direction)                                                                              \
    WRAPPER(symbol) {                                                                                                  \
        return RECORD_TRANSFER(#name, (int)a, XF_FILE_BYTES_##direction, PASS_ON(symbol));                             \
    }

// The kernel moves bytes from one descriptor to another. Each side that is a file has a row, with an equal part of the
// time.
#define RETURN_COPY(name, from, to, copy)                                                                              \
    {                                                                                                                  \
        static struct wrapped in = {#name "(in)", "IO", 0, 0}, out = {#name "(out)", "IO", 0, 0};                      \
        xf_id source = file_of_descriptor((int)from), target = file_of_descriptor((int)to);                            \
        if (!source || !target)                                                                                        \
            return RECORD_CALL(target ? &out : &in, target ?: source,                                                  \
                               target ? XF_FILE_BYTES_WRITTEN : XF_FILE_BYTES_READ,                                    \
                               WAITING_IN(#name, CAUSE_OF_DESCRIPTOR, target ? from : to, copy));                      \
        struct file_call writing = FILE_CALL_BEGIN(&out);                                                              \
        long moved = WAITING_IN(#name, CAUSE_OF_DESCRIPTOR, to, copy);                                                 \
        int64_t half = take_half(writing);                                                                             \
        file_call_end(writing, target, XF_FILE_BYTES_WRITTEN, moved);                                                  \
        struct file_call reading = FILE_CALL_BEGIN(&in);                                                               \
        give_time(reading, half);                                                                                      \
        file_call_end(reading, source, XF_FILE_BYTES_READ, moved);                                                     \
        return moved;                                                                                                  \
    }

#define COPY(symbol, name, from, to) WRAPPER(symbol) RETURN_COPY(name, from, to, PASS_ON(symbol))

static int64_t take_half(struct file_call file_call) {
    if (!file_call.call.node)
        return 0;
    call_stop_clock(file_call.call);
    int64_t half = (file_call.call.node->values[XF_TICKS] - file_call.ticks_before) / 2;
    file_call.call.node->values[XF_TICKS] -= half;
    return half;
}

static void give_time(struct file_call file_call, int64_t ticks) {
    call_stop_clock(file_call.call);
    if (file_call.call.node)
        file_call.call.node->values[XF_TICKS] += ticks;
}

// The result is a new descriptor.
#define OPEN(symbol, name)                                                                                             \
    WRAPPER(symbol) {                                                                                                  \
        static struct wrapped wrapped = {#name, "IO", 0, 0};                                                           \
        struct call call = CALL_BEGIN(&wrapped);                                                                       \
        long descriptor = WAITING_IN(#name, XF_CAUSE_FILE, 0, PASS_ON(symbol));                                        \
        call_end(call);                                                                                                \
        file_forget_descriptor((int)descriptor);                                                                       \
        return descriptor;                                                                                             \
    }

// Sends what was written to the disk, and returns 0 or -1, so its time counts as writing no bytes.
#define SYNC(symbol)                                                                                                   \
    WRAPPER(symbol) {                                                                                                  \
        return RECORD_TRANSFER(#symbol, (int)a, XF_FILE_BYTES_WRITTEN, (int)PASS_ON(symbol));                          \
    }

// The second argument is a descriptor that is replaced.
#define REPLACE(symbol)                                                                                                \
    WRAPPER(symbol) {                                                                                                  \
        long result = PASS_ON(symbol);                                                                                 \
        file_forget_descriptor((int)b);                                                                                \
        return result;                                                                                                 \
    }

// clang-format off
TRANSFER(read, read, READ)
TRANSFER(__read, read, READ)
TRANSFER(__read_chk, read, READ)
TRANSFER(pread, pread, READ)
TRANSFER(pread64, pread, READ)
TRANSFER(__pread64, pread, READ)
TRANSFER(__pread_chk, pread, READ)
TRANSFER(__pread64_chk, pread, READ)
TRANSFER(readv, readv, READ)
TRANSFER(preadv, preadv, READ)
TRANSFER(preadv64, preadv, READ)
TRANSFER(preadv2, preadv, READ)
TRANSFER(preadv64v2, preadv, READ)
TRANSFER(write, write, WRITTEN)
TRANSFER(__write, write, WRITTEN)
TRANSFER(pwrite, pwrite, WRITTEN)
TRANSFER(pwrite64, pwrite, WRITTEN)
TRANSFER(__pwrite64, pwrite, WRITTEN)
TRANSFER(writev, writev, WRITTEN)
TRANSFER(pwritev, pwritev, WRITTEN)
TRANSFER(pwritev64, pwritev, WRITTEN)
TRANSFER(pwritev2, pwritev, WRITTEN)
TRANSFER(pwritev64v2, pwritev, WRITTEN)
COPY(sendfile, sendfile, b, a)
COPY(sendfile64, sendfile, b, a)
COPY(copy_file_range, copy_file_range, a, c)
COPY(splice, splice, a, c)
SYNC(fsync)
SYNC(fdatasync)
OPEN(open, open)
OPEN(open64, open)
OPEN(__open_2, open)
OPEN(__open64_2, open)
OPEN(openat, openat)
OPEN(openat64, openat)
OPEN(__openat_2, openat)
OPEN(__openat64_2, openat)
OPEN(creat, creat)
OPEN(creat64, creat)
REPLACE(dup2)
REPLACE(dup3)
// clang-format on

WRAPPER(close) {
    static struct wrapped wrapped = {"close", "IO", 0, 0};
    struct call call = file_is_known((int)a) ? CALL_BEGIN(&wrapped) : (struct call){0};
    long result = call.node ? WAITING_IN("close", XF_CAUSE_FILE, 0, PASS_ON(close)) : PASS_ON(close);
    call_end(call);
    file_forget_descriptor((int)a);
    return result;
}

// glibc has these two from 2.34 on. Before that, a program that probes for them finds the wrappers, so they work alone.
WRAPPER(close_range) {
    long (*next)(WORDS) = NEXT_NAMED("close_range");
    long result = next ? next(a, b, c, d, e, f) : SYSTEM(close_range, a, b, c);
    if (!next && result < 0) {
        errno = (int)-result;
        result = -1;
    }
    file_forget_descriptors((unsigned)a, (unsigned)b);
    return result;
}

WRAPPER(closefrom) {
    long (*next)(WORDS) = NEXT_NAMED("closefrom");
    unsigned first = (int)a < 0 ? 0 : (unsigned)a;
    if (next)
        next(a, b, c, d, e, f);
    else if (SYSTEM(close_range, first, ~0u, 0) < 0)
        for (uint64_t descriptor = first, limit = resource_limit(RLIMIT_NOFILE); descriptor < limit; descriptor++)
            SYSTEM(close, descriptor);
    file_forget_descriptors(first, ~0u);
    return 0;
}

#define BY_NUMBER next(number, a, b, c, d, e, f)

long io_system_call(long (*next)(long, ...), long number, WORDS) {
    switch (number) {
    case SYS_read:
    case SYS_pread64:
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
        return RECORD_TRANSFER("read", (int)a, XF_FILE_BYTES_READ, BY_NUMBER);
    case SYS_write:
    case SYS_pwrite64:
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2:
        return RECORD_TRANSFER("write", (int)a, XF_FILE_BYTES_WRITTEN, BY_NUMBER);
    case SYS_sendfile:
        RETURN_COPY(sendfile, b, a, BY_NUMBER)
    case SYS_copy_file_range:
        RETURN_COPY(copy_file_range, a, c, BY_NUMBER)
    case SYS_splice:
        RETURN_COPY(splice, a, c, BY_NUMBER)
    case SYS_close:
        file_forget_descriptor((int)a);
        break;
    case SYS_io_submit:
    case SYS_io_uring_enter:
        if (process_is_measured)
            __atomic_fetch_or(&store->flags, XF_USES_RING, __ATOMIC_RELAXED);
        break;
    }
    return BY_NUMBER;
}
