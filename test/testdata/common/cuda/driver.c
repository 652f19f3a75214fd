#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "stand_in.h"

enum { STREAMS = 8 };

struct hooks driver_hooks;
static uint64_t free_at[STREAMS];

uint64_t driver_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

uint32_t driver_new_correlation(void) {
    static uint32_t last;
    return ++last;
}

void driver_announce(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_CallbackData *data) {
    if (driver_hooks.call)
        driver_hooks.call(domain, id, data);
}

void driver_submit(CUpti_CallbackId id, CUstream stream, struct work work, uint64_t ns) {
    ROUTINE(CUPTI_CB_DOMAIN_DRIVER_API, id, NULL, {
        work.stream = (uintptr_t)stream;
        work.correlation = data.correlationId;
        work.start = driver_clock();
        work.start = work.start > free_at[work.stream] ? work.start : free_at[work.stream];
        work.end = free_at[work.stream] = work.start + ns;
        if (driver_hooks.ran)
            driver_hooks.ran(&work);
    })
}

void driver_wait(CUstream stream){ROUTINE(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, NULL,
                                          {
                                              for (uintptr_t i = 0; i < STREAMS; i++)
                                                  while ((!stream || i == (uintptr_t)stream) &&
                                                         driver_clock() < free_at[i])
                                                      ;
                                          })}

CUresult cuInit(unsigned flags) {
    const char *tool = getenv("CUDA_INJECTION64_PATH");
    void *library = tool ? dlopen(tool, RTLD_NOW) : NULL;
    if (library)
        ((int (*)(void))dlsym(library, "InitializeInjection"))();
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    snprintf(name, size, "Stand-in");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    memset(uuid, 7, sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    *value = attribute != CU_DEVICE_ATTRIBUTE_INTEGRATED;
    return CUDA_SUCCESS;
}
