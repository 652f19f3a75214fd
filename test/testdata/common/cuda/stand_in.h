// A stand-in for CUDA's driver, its static runtime and CUPTI, built from NVIDIA's headers and by what they say. Its
// device runs nothing: each operation takes its turn on a clock. One thread may use it.
#pragma once

#include <cupti.h>

struct work {
    CUpti_ActivityKind kind;
    uint64_t start, end;
    uint32_t stream, correlation;
    const char *name;
    dim3 grid, block;
    uint64_t bytes;
    CUpti_ActivityMemcpyKind way;
    CUpti_ActivityMemoryKind host_memory;
};

// CUPTI fills these in.
extern struct hooks {
    void (*call)(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_CallbackData *data);
    void (*ran)(const struct work *work);
} driver_hooks;

uint64_t driver_clock(void);
uint32_t driver_new_correlation(void);
void driver_announce(CUpti_CallbackDomain domain, CUpti_CallbackId id, CUpti_CallbackData *data);

// Both come with the callbacks of a routine of the driver's. A NULL stream waits for all.
void driver_submit(CUpti_CallbackId id, CUstream stream, struct work work, uint64_t ns);
void driver_wait(CUstream stream);

// A routine's body, between its two callbacks.
#define ROUTINE(domain, id, parameters, ...)                                                                           \
    int result = 0;                                                                                                    \
    CUpti_CallbackData data = {CUPTI_API_ENTER, __func__, parameters, &result,                                         \
                               .correlationId = driver_new_correlation()};                                             \
    driver_announce(domain, id, &data);                                                                                \
    __VA_ARGS__;                                                                                                       \
    data.callbackSite = CUPTI_API_EXIT;                                                                                \
    driver_announce(domain, id, &data);
