// What Pat uses of OpenCL 3.0 and of its loaders' layers, so that it builds with no headers of theirs. A test holds
// every constant here, and each index in functions.def, to Khronos's.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
typedef void *handle;

enum {
    CL_SUCCESS = 0,
    CL_COMPLETE = 0,
    CL_PROFILING_INFO_NOT_AVAILABLE = -7,
    CL_INVALID_VALUE = -30,
    CL_LAYER_API_VERSION = 0x4240,
    CL_LAYER_NAME = 0x4241,
    CL_LAYER_API_VERSION_100 = 100,

    CL_PLATFORM_NAME = 0x0902,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_NAME = 0x102b,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_PLATFORM = 0x1031,
    CL_DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
    CL_DEVICE_PARENT_DEVICE = 0x1042,
    CL_DEVICE_UUID_KHR = 0x106a,
    CL_UUID_SIZE_KHR = 16,
    CL_DEVICE_TYPE_DEFAULT = 1,
    CL_DEVICE_TYPE_CPU = 2,

    CL_CONTEXT_REFERENCE_COUNT = 0x1080,
    CL_QUEUE_DEVICE = 0x1091,
    CL_QUEUE_REFERENCE_COUNT = 0x1092,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_QUEUE_PROPERTIES_ARRAY = 0x1098,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1,
    CL_QUEUE_PROFILING_ENABLE = 2,
    CL_QUEUE_ON_DEVICE = 4,

    CL_MAP_READ = 1,
    CL_MAP_WRITE_INVALIDATE_REGION = 4,
    CL_MIGRATE_MEM_OBJECT_HOST = 1,
    CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED = 2,
    CL_MEM_SIZE = 0x1102,
    CL_IMAGE_ELEMENT_SIZE = 0x1111,
    CL_KERNEL_FUNCTION_NAME = 0x1190,

    CL_EVENT_COMMAND_QUEUE = 0x11d0,
    CL_EVENT_REFERENCE_COUNT = 0x11d2,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11d3,
    CL_PROFILING_COMMAND_QUEUED = 0x1280,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
};

// The parameters that end each query, and each command.
#define ANSWER cl_uint question, size_t room, void *answer, size_t *answer_size
#define ANSWER_ARGUMENTS question, room, answer, answer_size
#define EVENTS cl_uint awaited_count, const handle *awaited, handle *event

#define USED(index, result, name, ...) typedef result name##_type(__VA_ARGS__);
#define WRAPPED USED
#include "functions.def"
#undef USED
#undef WRAPPED

// The next layer's functions, or the loader's.
extern struct functions {
#define USED(index, result, name, ...) name##_type *name;
#define WRAPPED USED
#include "functions.def"
#undef USED
#undef WRAPPED
} next;

// The wrappers, which are exported by no name: the loader gets a table.
#define USED(...)
#define WRAPPED(index, result, name, ...) name##_type wrap_##name;
#include "functions.def"
#undef USED
#undef WRAPPED
