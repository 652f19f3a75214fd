#include "records.h"

#include <stdlib.h>

#include "api.h"
#include "devices.h"
#include "launches.h"
#include "process/forks.h"

// A buffer holds about a thousand kernels: few are lost in a kill, and their waits are still remembered.
enum { BUFFER_SIZE = 256 << 10, FLUSH_PERIOD_NS = 250 * MILLISECOND };

// The plain kind of kernel record would have kernels run one at a time.
static const uint32_t kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                 CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

static bool is_started;
static unsigned fork_count;

// A record of what had not ended has no times.
static void report(uint32_t number, struct operation *operation, uint64_t start, uint64_t end, uint64_t offset) {
    launches_report(number, operation, start && end >= start ? start + offset : 0, end + offset);
}

static void read_kernel(const struct kernel_record *kernel, uint64_t offset) {
    struct operation operation = {
        .sort = XF_KERNEL,
        .device = devices_number(kernel->deviceId),
        .stream = kernel->streamId,
        .name = kernel->name,
        .grid = {(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
        .block = {(uint32_t)kernel->blockX, (uint32_t)kernel->blockY, (uint32_t)kernel->blockZ},
    };
    report(kernel->correlationId, &operation, kernel->start, kernel->end, offset);
}

static enum xf_memory memory_of(uint8_t kind) {
    return kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ? XF_PAGEABLE
           : kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ? XF_PINNED
                                                       : XF_UNKNOWN_MEMORY;
}

static void read_copy(const struct copy_record *copy, uint32_t number, uint64_t offset) {
    struct operation operation = {
        .sort = XF_ON_DEVICE, .device = devices_number(copy->deviceId), .stream = copy->streamId, .bytes = copy->bytes};
    uint8_t way = copy->copyKind;
    if (copy->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        operation.sort = XF_FILL;
    } else if (way == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD || way == CUPTI_ACTIVITY_MEMCPY_KIND_HTOA) {
        operation.sort = XF_TO_DEVICE;
        operation.memory = memory_of(copy->srcKind);
    } else if (way == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH || way == CUPTI_ACTIVITY_MEMCPY_KIND_ATOH) {
        operation.sort = XF_FROM_DEVICE;
        operation.memory = memory_of(copy->dstKind);
    }
    bool is_of_host = operation.sort == XF_ON_DEVICE && way == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
    report(number, is_of_host ? NULL : &operation, copy->start, copy->end, offset);
}

// CUPTI can be given a clock, but that would stay when the program takes it over. Of a few readings, the one that was
// interrupted least gives the least offset.
static uint64_t clock_offset(void) {
    int64_t least = INT64_MAX;
    for (int i = 0; i < 4; i++) {
        uint64_t now = 0;
        cuda.cuptiGetTimestamp(&now);
        int64_t offset = (int64_t)(device_clock() - now);
        least = offset < least ? offset : least;
    }
    return (uint64_t)least;
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = calloc(1, BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *most_records = 0;
}

static void read_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
    (void)size;
    uint64_t offset = clock_offset();
    for (void *record = NULL; used && cuda.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
        const struct copy_record *copy = record;
        if (copy->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            read_kernel(record, offset);
        else if (copy->kind == CUPTI_ACTIVITY_KIND_MEMCPY || copy->kind == CUPTI_ACTIVITY_KIND_MEMSET)
            read_copy(copy, copy->correlationId, offset);
        else if (copy->kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
            read_copy(copy, ((const struct peer_record *)record)->correlationId, offset);
    }
    size_t dropped = 0;
    if (cuda.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
        launches_count_dropped(dropped);
    free(buffer);
}

// A forked child has none of CUPTI's threads.
void records_flush(bool is_last) {
    if (is_started && fork_count == pat_fork_count)
        cuda.cuptiActivityFlushAll(is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
}

// By itself CUPTI hands over only full buffers, and a kill would take all of a program that launches seldom.
void records_flush_if_due(void) {
    static uint64_t due_ns;
    uint64_t now_ns = device_clock();
    if (now_ns < __atomic_load_n(&due_ns, __ATOMIC_RELAXED))
        return;
    __atomic_store_n(&due_ns, now_ns + FLUSH_PERIOD_NS, __ATOMIC_RELAXED);
    records_flush(false);
}

static void flush_at_exit(void) {
    records_flush(true);
}

int records_start(void) {
    int error = cuda.cuptiActivityRegisterCallbacks(give_buffer, read_buffer);
    is_started = !error;
    fork_count = pat_fork_count;
    for (unsigned i = 0; !error && i < COUNT_OF(kinds); i++)
        error = cuda.cuptiActivityEnable(kinds[i]);
    atexit(flush_at_exit);
    return error;
}

void records_stop(void) {
    for (unsigned i = 0; is_started && i < COUNT_OF(kinds); i++)
        cuda.cuptiActivityDisable(kinds[i]);
    records_flush(true);
    is_started = false;
}
