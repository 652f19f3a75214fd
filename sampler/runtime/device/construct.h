// For a source that hears when the host asks for an operation, and when the directive that asked for it is over.
//
// A real device runs behind the host, so neither tells when one operation ended. Each is taken to last until the next
// is asked for. A kernel keeps the rest of its construct, since a copy back waits for it.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "device/device.h"
#include "device/sources.h"

// One thread's. It starts as zeros.
struct construct {
    bool is_open;
    struct request request;
    struct operation operation;
};

static inline void construct_finish(struct construct *construct) {
    if (construct->is_open)
        pat_device_ran_here(&construct->request, &construct->operation);
    construct->is_open = false;
}

static inline void construct_launch(struct construct *construct, struct wrapped *call, struct operation operation,
                                    void *cfa) {
    if (construct->is_open && construct->operation.sort == XF_KERNEL && operation.sort != XF_KERNEL) {
        struct request copy;
        pat_device_begin(&copy, REQUEST_LAUNCHES, ANY_QUEUE, call, cfa);
        pat_device_ran_here(&copy, &operation);
        return;
    }
    construct_finish(construct);
    construct->is_open = true;
    construct->operation = operation;
    pat_device_begin(&construct->request, REQUEST_LAUNCHES, ANY_QUEUE, call, cfa);
}

struct known_device {
    bool is_added;
    int number;
};

// The number that an expression gave at the device's first use. Two threads that race get the same.
#define DEVICE_ONCE(known, ...)                                                                                        \
    ({                                                                                                                 \
        if (!__atomic_load_n(&(known)->is_added, __ATOMIC_ACQUIRE)) {                                                  \
            (known)->number = __VA_ARGS__;                                                                             \
            __atomic_store_n(&(known)->is_added, true, __ATOMIC_RELEASE);                                              \
        }                                                                                                              \
        (known)->number;                                                                                               \
    })

// Adds a GPU that is known by its number alone. With -g cuda that source has it, and this gives NO_DEVICE.
static inline int construct_add_gpu(const char *source, const char *name, int number, unsigned on_node) {
    if (pat_source_is_asked("cuda"))
        return NO_DEVICE;
    pat_device_warn("the directives' runtime gives no times of the GPU's own, so kernels and copies are timed from the "
                    "host, and a kernel's time takes in its copies back");
    // The same number is another device in a process that sees others.
    char identity[256];
    snprintf(identity, sizeof identity, "%d of %.60s/%.60s/%.60s", number, getenv("CUDA_VISIBLE_DEVICES") ?: "",
             getenv("ROCR_VISIBLE_DEVICES") ?: "", getenv("SLURM_STEP_GPUS") ?: "");
    return pat_device_add(&(struct device_facts){source, name, identity, on_node, 0});
}
