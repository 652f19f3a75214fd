// The calls that a buffer can answer, from POSIX and from stdio, and close, which reports its last error.
#include <unistd.h>

#include "calls.h"

enum { STREAM_IS_NOT_CANCELLED = 2 }; // of glibc's _flags2

// What another process wrote before it sent word is seen, and so is what this one wrote before it does.
static bool is_served(struct transfer *transfer, bool may_cancel) {
    transfer->file = file_of(transfer->descriptor);
    if (!transfer->file) {
        if (transfer->direction == WRITING)
            files_settle_for(transfer->descriptor, 1 << WRITING);
        return false;
    }
    if (may_cancel)
        pthread_testcancel();
    return buffer_serve(transfer);
}

static ssize_t passed_on(struct transfer *transfer, ssize_t result) {
    transfer->result = result;
    if (transfer->file)
        buffer_note(transfer);
    else if (transfer->direction == READING)
        files_settle_for(transfer->descriptor, 1 << READING);
    return result;
}

#define TRANSFER_OF(number, way, start, length)                                                                        \
    .descriptor = (int)(number), .direction = way, .bytes = (void *)(start), .size = (size_t)(length)

// The fortified forms have the room that there is. libc ends a program that asks for more.
#define TRANSFER(symbol, way, takes_offset, room)                                                                      \
    WRAPPER(symbol) {                                                                                                  \
        struct transfer transfer = {TRANSFER_OF(a, way, b, c), .has_offset = takes_offset,                             \
                                    .offset = takes_offset ? d : 0};                                                   \
        if (transfer.size > (size_t)(room))                                                                            \
            return PASS_ON(symbol);                                                                                    \
        return is_served(&transfer, true) ? transfer.result : passed_on(&transfer, PASS_ON(symbol));                   \
    }

// These are not buffered, but count as calls of the program's.
#define VECTOR(symbol, way)                                                                                            \
    WRAPPER(symbol) {                                                                                                  \
        struct transfer transfer = {TRANSFER_OF(a, way, NULL, 0)};                                                     \
        return is_served(&transfer, true) ? transfer.result : passed_on(&transfer, PASS_ON(symbol));                   \
    }

// clang-format off
TRANSFER(read, READING, false, SIZE_MAX)
TRANSFER(__read, READING, false, SIZE_MAX)
TRANSFER(__read_chk, READING, false, d)
TRANSFER(pread, READING, true, SIZE_MAX)
TRANSFER(pread64, READING, true, SIZE_MAX)
TRANSFER(__pread64, READING, true, SIZE_MAX)
TRANSFER(__pread_chk, READING, true, e)
TRANSFER(__pread64_chk, READING, true, e)
TRANSFER(write, WRITING, false, SIZE_MAX)
TRANSFER(__write, WRITING, false, SIZE_MAX)
TRANSFER(pwrite, WRITING, true, SIZE_MAX)
TRANSFER(pwrite64, WRITING, true, SIZE_MAX)
TRANSFER(__pwrite64, WRITING, true, SIZE_MAX)
VECTOR(readv, READING)
VECTOR(preadv, READING)
VECTOR(preadv64, READING)
VECTOR(preadv2, READING)
VECTOR(preadv64v2, READING)
VECTOR(writev, WRITING)
VECTOR(pwritev, WRITING)
VECTOR(pwritev64, WRITING)
VECTOR(pwritev2, WRITING)
VECTOR(pwritev64v2, WRITING)
// clang-format on

static off_t told(int descriptor, off_t distance, int whence) {
    struct file *file = distance == 0 && whence == SEEK_CUR ? file_of(descriptor) : NULL;
    return file ? buffer_tell(file, descriptor) : -1;
}

#define SEEK(symbol)                                                                                                   \
    WRAPPER(symbol) {                                                                                                  \
        off_t offset = told((int)a, b, (int)c);                                                                        \
        return offset >= 0 ? offset : SETTLED(a, PASS_ON(symbol));                                                     \
    }

static int with_error(int result, int error) {
    if (error)
        errno = error;
    return error ? -1 : result;
}

// What is written before a sync is often word of what other files hold, as a journal is.
#define SYNC(symbol)                                                                                                   \
    WRAPPER(symbol) {                                                                                                  \
        files_settle(1 << WRITING);                                                                                    \
        int result = (int)PASS_ON(symbol);                                                                             \
        return with_error(result, buffer_take_error(file_of((int)a)));                                                 \
    }

// The end of a pipe is word too.
static int before_close(int descriptor) {
    files_settle_for(descriptor, 1 << WRITING);
    return files_forget(descriptor);
}

#define CLOSE(symbol)                                                                                                  \
    WRAPPER(symbol) {                                                                                                  \
        int error = before_close((int)a);                                                                              \
        return with_error((int)PASS_ON(symbol), error);                                                                \
    }

// clang-format off
SEEK(lseek)
SEEK(lseek64)
SEEK(__lseek)
SYNC(fsync)
SYNC(fdatasync)
SYNC(syncfs)
SYNC(sync_file_range)
CLOSE(close)
CLOSE(__close)
// clang-format on

static bool may_cancel(const FILE *stream) {
    return !(stream->_flags2 & STREAM_IS_NOT_CANCELLED);
}

static ssize_t read_stream(FILE *stream, void *bytes, ssize_t size) {
    struct transfer transfer = {TRANSFER_OF(stream->_fileno, READING, bytes, size)};
    return is_served(&transfer, may_cancel(stream)) ? transfer.result
                                                    : passed_on(&transfer, runtime.streams.read(stream, bytes, size));
}

// This entry also keeps the stream's offset and its mark of an error.
static ssize_t write_stream(FILE *stream, const void *bytes, ssize_t size) {
    struct transfer transfer = {TRANSFER_OF(stream->_fileno, WRITING, bytes, size)};
    if (!is_served(&transfer, may_cancel(stream)))
        return passed_on(&transfer, runtime.streams.write(stream, bytes, size));
    if (transfer.result < 0) {
        stream->_flags |= _IO_ERR_SEEN;
        return 0;
    }
    if (stream->_offset >= 0)
        stream->_offset += size;
    return size;
}

static off_t seek_stream(FILE *stream, off_t distance, int whence) {
    off_t offset = told(stream->_fileno, distance, whence);
    return offset >= 0 ? offset : SETTLED(stream->_fileno, runtime.streams.seek(stream, distance, whence));
}

static int close_stream(FILE *stream) {
    int error = before_close(stream->_fileno);
    return with_error(runtime.streams.close(stream), error);
}

static int stat_stream(FILE *stream, void *status) {
    return SETTLED(stream->_fileno, runtime.streams.stat(stream, status));
}

const struct stream_calls buffered_streams = {read_stream, write_stream, seek_stream, close_stream, stat_stream};
