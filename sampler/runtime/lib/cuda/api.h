// What Pat uses of CUPTI and of CUDA's driver, so that it builds with no toolkit. A test holds every constant and every
// field here to NVIDIA's headers. Records grow at their ends from release to release, and these are their beginnings.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    CUPTI_SUCCESS = 0,
    CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39,
    CUPTI_CB_DOMAIN_DRIVER_API = 1,
    CUPTI_CB_DOMAIN_RUNTIME_API = 2,
    CUPTI_API_ENTER = 0,
    CUPTI_ACTIVITY_FLAG_FLUSH_FORCED = 1,

    CUPTI_ACTIVITY_KIND_MEMCPY = 1,
    CUPTI_ACTIVITY_KIND_MEMSET = 2,
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10,
    CUPTI_ACTIVITY_KIND_MEMCPY2 = 22,

    CUPTI_ACTIVITY_MEMCPY_KIND_HTOD = 1,
    CUPTI_ACTIVITY_MEMCPY_KIND_DTOH = 2,
    CUPTI_ACTIVITY_MEMCPY_KIND_HTOA = 3,
    CUPTI_ACTIVITY_MEMCPY_KIND_ATOH = 4,
    CUPTI_ACTIVITY_MEMCPY_KIND_HTOH = 9,
    CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE = 1,
    CUPTI_ACTIVITY_MEMORY_KIND_PINNED = 2,

    CU_DEVICE_ATTRIBUTE_INTEGRATED = 18,
};

struct callback_data {
    uint32_t callbackSite;
    const char *functionName;
    const void *functionParams;
    const int *functionReturnValue;
    const char *symbolName;
    void *context;
    uint32_t contextUid;
    uint64_t *correlationData;
    uint32_t correlationId;
};

struct kernel_record {
    uint32_t kind;
    uint32_t unused_settings[3];
    uint64_t start;
    uint64_t end;
    uint64_t completed;
    uint32_t deviceId;
    uint32_t contextId;
    uint32_t streamId;
    int32_t gridX;
    int32_t gridY;
    int32_t gridZ;
    int32_t blockX;
    int32_t blockY;
    int32_t blockZ;
    uint32_t unused_memories[4];
    uint32_t correlationId;
    int64_t gridId;
    const char *name;
};

// That of a fill has a value in the place of the four small fields.
struct copy_record {
    uint32_t kind;
    uint8_t copyKind;
    uint8_t srcKind;
    uint8_t dstKind;
    uint8_t flags;
    uint64_t bytes;
    uint64_t start;
    uint64_t end;
    uint32_t deviceId;
    uint32_t contextId;
    uint32_t streamId;
    uint32_t correlationId;
};

// Up to the stream, it is a copy_record.
struct peer_record {
    uint32_t unused_copy[11];
    uint32_t unused_ends[4];
    uint32_t correlationId;
};

typedef void api_callback(void *data, uint32_t domain, uint32_t id, const struct callback_data *call);
typedef void buffer_request(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void buffer_return(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used);

// clang-format off
#define CUPTI_FUNCTIONS(each)                                                                                          \
    each(cuptiSubscribe, void **, api_callback *, void *)                                                              \
    each(cuptiUnsubscribe, void *)                                                                                     \
    each(cuptiGetCallbackName, uint32_t, uint32_t, const char **)                                                      \
    each(cuptiEnableCallback, uint32_t, void *, uint32_t, uint32_t)                                                    \
    each(cuptiGetTimestamp, uint64_t *)                                                                                \
    each(cuptiActivityRegisterCallbacks, buffer_request *, buffer_return *)                                            \
    each(cuptiActivityEnable, uint32_t)                                                                                \
    each(cuptiActivityDisable, uint32_t)                                                                               \
    each(cuptiActivityGetNextRecord, uint8_t *, size_t, void **)                                                       \
    each(cuptiActivityGetNumDroppedRecords, void *, uint32_t, size_t *)                                                \
    each(cuptiActivityFlushAll, uint32_t)
#define DRIVER_FUNCTIONS(each)                                                                                         \
    each(cuDriverGetVersion, int *)                                                                                    \
    each(cuDeviceGetCount, int *)                                                                                      \
    each(cuDeviceGet, int *, int)                                                                                      \
    each(cuDeviceGetName, char *, int, int)                                                                            \
    each(cuDeviceGetUuid_v2, unsigned char *, int)                                                                     \
    each(cuDeviceGetAttribute, int *, uint32_t, int)
// clang-format on

#define POINTER_TO(name, ...) int (*name)(__VA_ARGS__);
extern struct cuda {
    CUPTI_FUNCTIONS(POINTER_TO)
    DRIVER_FUNCTIONS(POINTER_TO)
} cuda;
