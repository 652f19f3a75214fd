// Building kernels, and launching them.
#include "command.h"
#include "ranges.h"

#define TIMED(work)                                                                                                    \
    ({                                                                                                                 \
        struct call call = CALL_BEGIN(WRAPPER);                                                                        \
        __auto_type outcome = work;                                                                                    \
        call_end(call);                                                                                                \
        outcome;                                                                                                       \
    })

cl_int wrap_clBuildProgram(handle program, cl_uint count, const handle *devices, const char *options, void *notify,
                           void *data) {
    return TIMED(next.clBuildProgram(program, count, devices, options, notify, data));
}

cl_int wrap_clCompileProgram(handle program, cl_uint count, const handle *devices, const char *options,
                             cl_uint header_count, const handle *headers, const char **names, void *notify,
                             void *data) {
    return TIMED(next.clCompileProgram(program, count, devices, options, header_count, headers, names, notify, data));
}

handle wrap_clLinkProgram(handle context, cl_uint count, const handle *devices, const char *options,
                          cl_uint input_count, const handle *inputs, void *notify, void *data, cl_int *error) {
    return TIMED(next.clLinkProgram(context, count, devices, options, input_count, inputs, notify, data, error));
}

// The labels of the kernels that were launched lately, each below the upper half of a hash of its handle.
static uint64_t labels[1024];

static uint64_t hash_of(handle kernel) {
    return mix(0, (uintptr_t)kernel);
}

static uint64_t learn_label(handle kernel, uint64_t hash) {
    char name[1024];
    bool is_named = next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL) == CL_SUCCESS;
    uint64_t known = hash >> 32 << 32 | (is_named ? pat_device_label(name) : 0);
    __atomic_store_n(&labels[hash % COUNT_OF(labels)], known, __ATOMIC_RELAXED);
    return known;
}

static inline xf_id label_of(handle kernel) {
    uint64_t hash = hash_of(kernel), known = __atomic_load_n(&labels[hash % COUNT_OF(labels)], __ATOMIC_RELAXED);
    return (xf_id)((xf_id)known && known >> 32 == hash >> 32 ? known : learn_label(kernel, hash));
}

// Another kernel may get its handle.
cl_int wrap_clReleaseKernel(handle kernel) {
    __atomic_store_n(&labels[hash_of(kernel) % COUNT_OF(labels)], 0, __ATOMIC_RELAXED);
    return next.clReleaseKernel(kernel);
}

// The host may read shared virtual memory with no command at all.
static unsigned launching(void) {
    return REQUEST_LAUNCHES | (ranges_are_empty(&shared_memory) ? 0 : REQUEST_USES_HOST);
}

static inline uint64_t size_at(const size_t *sizes, cl_uint dimensions, cl_uint i) {
    return sizes && i < dimensions ? sizes[i] : 0;
}

// It names every field, or the whole would be cleared first.
static inline struct operation kernel_of(handle kernel, cl_uint count, const size_t *global, const size_t *local) {
    return (struct operation){.sort = XF_KERNEL,
                              .device = 0,
                              .stream = 0,
                              .name = NULL,
                              .label = label_of(kernel),
                              .grid = {size_at(global, count, 0), size_at(global, count, 1), size_at(global, count, 2)},
                              .block = {size_at(local, count, 0), size_at(local, count, 1), size_at(local, count, 2)},
                              .bytes = 0,
                              .host = 0,
                              .memory = XF_UNKNOWN_MEMORY};
}

cl_int wrap_clEnqueueNDRangeKernel(handle queue, handle kernel, cl_uint dimensions, const size_t *offset,
                                   const size_t *global, const size_t *local, EVENTS) {
    return ENQUEUE(launching(),
                   next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, NEW_EVENTS),
                   kernel_of(kernel, dimensions, global, local));
}

cl_int wrap_clEnqueueTask(handle queue, handle kernel, EVENTS) {
    const size_t one = 1;
    return ENQUEUE(launching(), next.clEnqueueTask(queue, kernel, NEW_EVENTS), kernel_of(kernel, 1, &one, &one));
}

cl_int wrap_clEnqueueNativeKernel(handle queue, void *function, void *arguments, size_t size, cl_uint buffer_count,
                                  const handle *buffers, const void **places, EVENTS) {
    return ENQUEUE(
        REQUEST_LAUNCHES | REQUEST_USES_HOST,
        next.clEnqueueNativeKernel(queue, function, arguments, size, buffer_count, buffers, places, NEW_EVENTS),
        (struct operation){.sort = XF_KERNEL});
}
