// POSIX asynchronous I/O. glibc's own threads carry out the requests, by calls that no wrapper sees. So the bytes of a
// request are counted as it is made, since a program need never ask how it went. When it does ask, they are corrected
// to those that were moved. The time is that of the calls themselves, which is what the program waits.
#include <aio.h>
#include <errno.h>

#include "base/space.h"
#include "wrap/files.h"
#include "wrap/notifications.h"

enum { MAX_REQUESTS = 1 << 12, LONGEST_SEARCH = 32 };

// Any thread may ask about a request, and so may a signal handler.
struct request {
    const struct aiocb *block; // NULL in a free entry
    int64_t *bytes;            // where it was counted
    int64_t size;
    uint32_t pid; // a forked child has the table, but not the counts
};

static struct space table; // mapped at the first request

static struct request *entry_of(const struct aiocb *block, unsigned step) {
    return (struct request *)table.start + (mix(0, (uintptr_t)block) + step) % MAX_REQUESTS;
}

// Takes a request off the table, with the bytes that it moved. A negative number says that it is not known.
static void settle(const struct aiocb *block, int64_t moved) {
    for (unsigned step = 0; block && space_size(&table) && step < LONGEST_SEARCH; step++) {
        struct request *entry = entry_of(block, step);
        if (__atomic_load_n(&entry->block, __ATOMIC_ACQUIRE) != block)
            continue;
        struct request request = *entry;
        const struct aiocb *expected = block;
        if (__atomic_compare_exchange_n(&entry->block, &expected, NULL, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED) &&
            moved >= 0 && process_is_measured && request.pid == store->pid)
            __atomic_fetch_sub(request.bytes, request.size - moved, __ATOMIC_RELAXED);
        return;
    }
}

static void settle_if_done(const struct aiocb *block) {
    if (block && block->__error_code != EINPROGRESS)
        settle(block, block->__error_code == 0 && block->__return_value > 0 ? block->__return_value : 0);
}

// It must come before the request is made, which may be over before that call returns.
static void count(struct call call, xf_id file, const struct aiocb *block, int operation) {
    settle(block, -1);
    struct xf_node *node = file_node(call, file);
    if (!node)
        return;
    node->values[XF_FILE_CALLS]++;
    int64_t *bytes = &node->values[operation == LIO_READ ? XF_FILE_BYTES_READ : XF_FILE_BYTES_WRITTEN];
    int64_t size = (int64_t)block->aio_nbytes;
    __atomic_fetch_add(bytes, size, __ATOMIC_RELAXED);
    const size_t table_size = MAX_REQUESTS * sizeof(struct request);
    for (unsigned step = 0; step < LONGEST_SEARCH && space_grow(&table, table_size, table_size); step++) {
        struct request *entry = entry_of(block, step);
        const struct aiocb *none = NULL;
        if (__atomic_compare_exchange_n(&entry->block, &none, block, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
            entry->bytes = bytes;
            entry->size = size;
            entry->pid = store->pid;
            break;
        }
    }
}

static void end(struct file_call file_call, xf_id file) {
    file_take_time(file_call, file);
    call_leave(file_call.call);
}

#define NEXT_AIO(function) NEXT_IN("librt.so.1", function)
// On a 64-bit machine the functions for large files are the same.
#define ALSO_64(function) __asm__(".globl " #function "64\n.set " #function "64, " #function);

#define REQUEST(function, operation)                                                                                   \
    EXPORT int function(struct aiocb *block) {                                                                         \
        static struct wrapped wrapped = {#function, "IO", 0, 0};                                                       \
        xf_id file = file_of_descriptor(block->aio_fildes);                                                            \
        struct file_call file_call = file ? FILE_CALL_BEGIN(&wrapped) : (struct file_call){0};                         \
        count(file_call.call, file, block, operation);                                                                 \
        notification_measure(&block->aio_sigevent);                                                                    \
        int result = NEXT_AIO(function)(block);                                                                        \
        if (result != 0)                                                                                               \
            settle(block, 0);                                                                                          \
        end(file_call, file);                                                                                          \
        return result;                                                                                                 \
    }                                                                                                                  \
    ALSO_64(function)

REQUEST(aio_read, LIO_READ)
REQUEST(aio_write, LIO_WRITE)

// glibc marks the operations of the functions for large files with a higher bit.
static int operation_of(const struct aiocb *block) {
    return block->aio_lio_opcode & 127;
}

static xf_id file_of(const struct aiocb *block) {
    bool is_transfer = block && (operation_of(block) == LIO_READ || operation_of(block) == LIO_WRITE);
    return is_transfer ? file_of_descriptor(block->aio_fildes) : 0;
}

// Each request counts as a call, and the last has the time.
EXPORT int lio_listio(int mode, struct aiocb *const list[__restrict], int length, struct sigevent *__restrict event) {
    static struct wrapped in = {"lio_listio(in)", "IO", 0, 0}, out = {"lio_listio(out)", "IO", 0, 0};
    struct file_call file_call = {0};
    xf_id last = 0;
    for (int i = 0; (mode == LIO_WAIT || mode == LIO_NOWAIT) && i < length; i++) {
        xf_id file = file_of(list[i]);
        if (list[i])
            notification_measure(&list[i]->aio_sigevent);
        if (!file)
            continue;
        end(file_call, last);
        file_call = FILE_CALL_BEGIN(operation_of(list[i]) == LIO_READ ? &in : &out);
        count(file_call.call, last = file, list[i], operation_of(list[i]));
    }
    int result = NEXT_AIO(lio_listio)(mode, list, length,
                                      notification_copy(mode == LIO_NOWAIT ? event : NULL, &(struct sigevent){0}));
    for (int i = 0; mode == LIO_WAIT && i < length; i++)
        settle_if_done(list[i]);
    end(file_call, last);
    return result;
}
ALSO_64(lio_listio)

// The file of the first request has the time, but no further transfer.
EXPORT int aio_suspend(const struct aiocb *const list[], int length, const struct timespec *__restrict timeout) {
    static struct wrapped in = {"aio_suspend(in)", "IO", 0, 0}, out = {"aio_suspend(out)", "IO", 0, 0};
    struct file_call file_call = {0};
    xf_id file = 0;
    for (int i = 0; i < length && !file; i++)
        if (list[i] && (file = file_of_descriptor(list[i]->aio_fildes)))
            file_call = FILE_CALL_BEGIN(operation_of(list[i]) == LIO_READ ? &in : &out);
    int result = WAITING_IN("aio_suspend", XF_CAUSE_FILE, 0, NEXT_AIO(aio_suspend)(list, length, timeout));
    end(file_call, file);
    return result;
}
ALSO_64(aio_suspend)

EXPORT int aio_error(const struct aiocb *block) {
    int error = NEXT_AIO(aio_error)(block);
    if (error != EINPROGRESS)
        settle_if_done(block);
    return error;
}
ALSO_64(aio_error)

EXPORT ssize_t aio_return(struct aiocb *block) {
    settle_if_done(block);
    return NEXT_AIO(aio_return)(block);
}
ALSO_64(aio_return)
