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

enum { NAME_SIZE = 1024 };

// The host may read shared virtual memory with no command at all.
static unsigned launching(void) {
    return REQUEST_LAUNCHES | (ranges_are_empty(&shared_memory) ? 0 : REQUEST_USES_HOST);
}

static struct operation kernel_of(handle kernel, char name[NAME_SIZE], cl_uint dimensions, const size_t *global,
                                  const size_t *local) {
    bool is_named = next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, NAME_SIZE, name, NULL) == CL_SUCCESS;
    struct operation operation = {.sort = XF_KERNEL, .name = is_named ? name : NULL};
    for (cl_uint i = 0; i < dimensions && i < COUNT_OF(operation.grid); i++) {
        operation.grid[i] = global ? global[i] : 0;
        operation.block[i] = local ? local[i] : 0;
    }
    return operation;
}

cl_int wrap_clEnqueueNDRangeKernel(handle queue, handle kernel, cl_uint dimensions, const size_t *offset,
                                   const size_t *global, const size_t *local, EVENTS) {
    char name[NAME_SIZE];
    return ENQUEUE(launching(),
                   next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, NEW_EVENTS),
                   kernel_of(kernel, name, dimensions, global, local));
}

cl_int wrap_clEnqueueTask(handle queue, handle kernel, EVENTS) {
    char name[NAME_SIZE];
    const size_t one = 1;
    return ENQUEUE(launching(), next.clEnqueueTask(queue, kernel, NEW_EVENTS), kernel_of(kernel, name, 1, &one, &one));
}

cl_int wrap_clEnqueueNativeKernel(handle queue, void *function, void *arguments, size_t size, cl_uint buffer_count,
                                  const handle *buffers, const void **places, EVENTS) {
    return ENQUEUE(
        REQUEST_LAUNCHES | REQUEST_USES_HOST,
        next.clEnqueueNativeKernel(queue, function, arguments, size, buffer_count, buffers, places, NEW_EVENTS),
        (struct operation){.sort = XF_KERNEL});
}
