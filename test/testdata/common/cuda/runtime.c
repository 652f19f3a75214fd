#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>

#include "stand_in.h"

// Those routines whose parameters Pat does not read pass none.
#define RUNTIME(name, parameters, ...)                                                                                 \
    start();                                                                                                           \
    ROUTINE(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name, parameters, __VA_ARGS__)                     \
    return result
#define WITH(name, ...) (&(name##_params){__VA_ARGS__})

static void *pinned;
static bool is_capturing;
static struct work graph[8];
static unsigned graph_size;

static void start(void) {
    static bool has_started;
    if (!has_started)
        cuInit(0);
    has_started = true;
}

cudaError_t cudaMalloc(void **memory, size_t size) {
    RUNTIME(cudaMalloc_v3020, NULL, *memory = malloc(size));
}

cudaError_t cudaMallocHost(void **memory, size_t size) {
    RUNTIME(cudaMallocHost_v3020, NULL, *memory = pinned = malloc(size));
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    static uintptr_t last;
    RUNTIME(cudaStreamCreate_v3020, NULL, *stream = (cudaStream_t)++last);
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                             cudaStream_t stream) {
    Dl_info symbol;
    dladdr(kernel, &symbol);
    struct work work = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .end = *(long *)arguments[0], .name = symbol.dli_sname,
                        grid, block};
    RUNTIME(cudaLaunchKernel_v7000, WITH(cudaLaunchKernel_v7000, kernel, grid, block, arguments, shared, stream), {
        if (is_capturing)
            graph[graph_size++] = work;
        else
            driver_submit(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, stream, work, work.end);
    });
}

static void copy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    static const CUpti_ActivityMemcpyKind ways[] = {[cudaMemcpyHostToDevice] = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                                                    [cudaMemcpyDeviceToHost] = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                                                    [cudaMemcpyDeviceToDevice] = CUPTI_ACTIVITY_MEMCPY_KIND_DTOD};
    struct work work = {CUPTI_ACTIVITY_KIND_MEMCPY, .bytes = size, ways[kind], CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE};
    if (to == pinned || from == pinned)
        work.host_memory = CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
    if (size)
        driver_submit(CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync, stream, work, 1000 + size / 10);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
    RUNTIME(cudaMemcpy_v3020, WITH(cudaMemcpy_v3020, to, from, size, kind), copy(to, from, size, kind, NULL),
            driver_wait(NULL));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream) {
    RUNTIME(cudaMemcpyAsync_v3020, WITH(cudaMemcpyAsync_v3020, to, from, size, kind, stream),
            copy(to, from, size, kind, stream));
}

cudaError_t cudaMemset(void *memory, int value, size_t size) {
    struct work work = {CUPTI_ACTIVITY_KIND_MEMSET, .bytes = size};
    RUNTIME(cudaMemset_v3020, NULL, driver_submit(CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2, NULL, work, 1000));
}

cudaError_t cudaDeviceSynchronize(void) {
    RUNTIME(cudaDeviceSynchronize_v3020, NULL, driver_wait(NULL));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    RUNTIME(cudaStreamSynchronize_v3020, WITH(cudaStreamSynchronize_v3020, stream), driver_wait(stream));
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    RUNTIME(cudaStreamBeginCapture_v10000, NULL, is_capturing = true);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *captured) {
    RUNTIME(cudaStreamEndCapture_v10000, NULL, is_capturing = false);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t captured, unsigned long long flags) {
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
    RUNTIME(cudaGraphLaunch_v10000, WITH(cudaGraphLaunch_v10000, ready, stream), {
        for (unsigned i = 0; i < graph_size; i++)
            driver_submit(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, stream, graph[i], graph[i].end);
    });
}
