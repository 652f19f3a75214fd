// With DROP_EVERY=N, it drops every Nth record.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

enum { IDS = 1024 };

static const char *const names[CUPTI_CB_DOMAIN_SIZE][IDS] = {
#define NAME(domain, name) [CUPTI_CB_DOMAIN_##domain##_API][CUPTI_##domain##_TRACE_CBID_##name] = #name,
#include "names.def"
};

static CUpti_CallbackFunc subscriber;
static bool is_followed[CUPTI_CB_DOMAIN_SIZE][IDS], is_recorded[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc return_buffer;
static uint8_t *buffer;
static size_t size, used, dropped;
static uint64_t last_end;

static void call(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_CallbackData *data) {
    if (subscriber && is_followed[domain][id])
        subscriber(NULL, domain, id, data);
}

static size_t size_of(CUpti_ActivityKind kind) {
    return kind == CUPTI_ACTIVITY_KIND_MEMCPY   ? sizeof(CUpti_ActivityMemcpy6)
           : kind == CUPTI_ACTIVITY_KIND_MEMSET ? sizeof(CUpti_ActivityMemset4)
                                                : sizeof(CUpti_ActivityKernel11);
}

static void hand_over(void) {
    if (buffer)
        return_buffer(NULL, 0, buffer, size, used);
    buffer = NULL;
    used = 0;
}

#define COMMON_FIELDS                                                                                                  \
    .kind = work->kind, .start = work->start, .end = work->end, .streamId = work->stream,                              \
    .correlationId = work->correlation

static void ran(const struct work *work) {
    static unsigned count;
    if (!is_recorded[work->kind])
        return;
    if (getenv("DROP_EVERY") && ++count % atoi(getenv("DROP_EVERY")) == 0) {
        dropped++;
        return;
    }
    if (buffer && used + size_of(work->kind) > size) {
        while (driver_clock() < last_end)
            ;
        hand_over();
    }
    if (!buffer)
        request_buffer(&buffer, &size, &(size_t){0});
    void *record = buffer + used;
    used += size_of(work->kind);
    last_end = work->end > last_end ? work->end : last_end;
    bool is_to_host = work->way == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        *(CUpti_ActivityMemcpy6 *)record =
            (CUpti_ActivityMemcpy6){COMMON_FIELDS, .bytes = work->bytes, .copyKind = work->way,
                                    .srcKind = is_to_host ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE : work->host_memory,
                                    .dstKind = is_to_host ? work->host_memory : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE};
    else if (work->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        *(CUpti_ActivityMemset4 *)record = (CUpti_ActivityMemset4){COMMON_FIELDS, .value = 9, .bytes = work->bytes};
    else
        *(CUpti_ActivityKernel11 *)record =
            (CUpti_ActivityKernel11){COMMON_FIELDS, .name = work->name,      .gridX = work->grid.x, work->grid.y,
                                     work->grid.z,  .blockX = work->block.x, work->block.y,         work->block.z};
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data) {
    if (subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    driver_hooks = (struct hooks){call, ran};
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    subscriber = NULL;
    memset(is_followed, 0, sizeof is_followed);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    return id < IDS && (*name = names[domain][id]) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t enables, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    is_followed[domain][id] = enables;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *now) {
    *now = driver_clock();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    request_buffer = request;
    return_buffer = complete;
    return CUPTI_SUCCESS;
}

// The plain kind would have kernels run one at a time.
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL)
        abort();
    is_recorded[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    is_recorded[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *records, size_t valid, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + size_of((*record)->kind) : records;
    *record = (CUpti_Activity *)next;
    return next < records + valid ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    *count = dropped;
    dropped = 0;
    return CUPTI_SUCCESS;
}

// The start and the end lie alike in every kind of record.
CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    if (last_end > driver_clock() && !(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
        return CUPTI_SUCCESS;
    for (CUpti_Activity *record = NULL; buffer && cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
        CUpti_ActivityMemset4 *timed = (CUpti_ActivityMemset4 *)record;
        if (timed->end > driver_clock())
            timed->start = timed->end = 0;
    }
    hand_over();
    return CUPTI_SUCCESS;
}
