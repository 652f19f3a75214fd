// stdio has some hundred functions, part of them macros, and most calls only touch a buffer:
// wrapping putc would make it ten times slower. But every stream reaches its file through a few
// entries of a table in glibc. Standing there sees each byte once, and costs buffered calls nothing.
#include "wrap/streams.h"

#include <stdio.h>
#include <string.h>

#include "store/message.h"
#include "unwind/modules.h"
#include "wrap/files.h"

enum { STREAM_TABLE_ENTRIES = 21 };

const struct buffers *pat_buffers;

static ssize_t (*glibc_read)(FILE *, void *, ssize_t);
static ssize_t (*glibc_write)(FILE *, const void *, ssize_t);
static int (*glibc_close)(FILE *);

static ssize_t read_stream(FILE *stream, void *bytes, ssize_t size) {
    return RECORD_TRANSFER("read", stream->_fileno, XF_FILE_BYTES_READ, glibc_read(stream, bytes, size));
}

static ssize_t write_stream(FILE *stream, const void *bytes, ssize_t size) {
    return RECORD_TRANSFER("write", stream->_fileno, XF_FILE_BYTES_WRITTEN, glibc_write(stream, bytes, size));
}

// Unlike fclose, this is reached by the streams that libc opens for itself.
static int close_stream(FILE *stream) {
    int result = glibc_close(stream);
    file_forget_descriptor(stream->_fileno);
    return result;
}

static void **entry_of(void **table, void *function) {
    for (int i = 0; table && i < STREAM_TABLE_ENTRIES; i++)
        if (table[i] == function)
            return &table[i];
    return NULL;
}

void streams_start(void) {
    glibc_read = NEXT_NAMED("_IO_file_read");
    glibc_write = NEXT_NAMED("_IO_file_write");
    glibc_close = NEXT_NAMED("_IO_file_close");
    void **narrow = NEXT_NAMED("_IO_file_jumps");
    void **wide = NEXT_NAMED("_IO_wfile_jumps");
    const struct replacement entries[] = {
        {entry_of(narrow, glibc_read), read_stream},   {entry_of(narrow, glibc_write), write_stream},
        {entry_of(narrow, glibc_close), close_stream}, {entry_of(wide, glibc_read), read_stream},
        {entry_of(wide, glibc_write), write_stream},   {entry_of(wide, glibc_close), close_stream}};
    const struct module *libc = module_at((uintptr_t)glibc_read);
    bool is_known = libc != NULL;
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        is_known = is_known && entries[i].slot;
    if (!is_known || !module_replace_pointers(&libc->info, entries, COUNT_OF(entries)))
        warn("this C library's streams cannot be followed, so the I/O tables leave out stdio");
}

bool streams_interpose(const struct stream_calls *calls, struct stream_calls *former) {
    void **narrow = entry_of(NEXT_NAMED("_IO_file_jumps"), read_stream);
    void **wide = entry_of(NEXT_NAMED("_IO_wfile_jumps"), read_stream);
    if (!narrow || !wide || memcmp(narrow, wide, sizeof *calls) != 0)
        return false;
    memcpy(former, narrow, sizeof *former);
    if (former->write != write_stream || former->close != close_stream)
        return false;
    void *pointers[] = {calls->read, calls->write, calls->seek, calls->close, calls->stat};
    struct replacement entries[2 * COUNT_OF(pointers)];
    for (size_t i = 0; i < COUNT_OF(pointers); i++) {
        entries[i] = (struct replacement){&narrow[i], pointers[i]};
        entries[COUNT_OF(pointers) + i] = (struct replacement){&wide[i], pointers[i]};
    }
    return module_replace_pointers(&module_at((uintptr_t)glibc_read)->info, entries, COUNT_OF(entries));
}

static FILE *opened(struct call call, FILE *stream) {
    call_end(call);
    if (stream)
        file_forget_descriptor(stream->_fileno);
    return stream;
}

static struct wrapped wrapped_fopen = {"fopen", "IO", 0, 0};

EXPORT FILE *fopen(const char *path, const char *mode) {
    struct call call = CALL_BEGIN(&wrapped_fopen);
    return opened(call, WAITING_IN("fopen", XF_CAUSE_FILE, 0, NEXT(fopen)(path, mode)));
}

EXPORT FILE *freopen(const char *path, const char *mode, FILE *stream) {
    // Its old file's last bytes are a call of their own, so this one is not timed.
    return opened((struct call){0}, NEXT(freopen)(path, mode, stream));
}

EXPORT FILE *fopen64(const char *path, const char *mode) __attribute__((alias("fopen")));
EXPORT FILE *freopen64(const char *path, const char *mode, FILE *stream) __attribute__((alias("freopen")));

// From glibc 2.37 on, dprintf has no stream.
#define PRINT_TO(descriptor, print) (int)RECORD_TRANSFER("write", descriptor, XF_FILE_BYTES_WRITTEN, print)

EXPORT int __vdprintf_chk(int descriptor, int flag, const char *format, va_list arguments) {
    return PRINT_TO(descriptor, NEXT(__vdprintf_chk)(descriptor, flag, format, arguments));
}

EXPORT int vdprintf(int descriptor, const char *format, va_list arguments) {
    return PRINT_TO(descriptor, NEXT(vdprintf)(descriptor, format, arguments));
}
