// What the CUDA programs of the tests share. They run on a GPU, or on the stand-in.
#pragma once

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

static inline void check(int error, const char *call) {
    if (error != 0) {
        printf("%s gave %d\n", call, error);
        exit(1);
    }
}

// A kernel lasts as many nanoseconds as its argument says.
#ifdef __CUDACC__
#define KERNEL(name)                                                                                                   \
    __global__ void name(long ns) {                                                                                    \
        long start, now;                                                                                               \
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));                                                      \
        do                                                                                                             \
            asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));                                                    \
        while (now - start < ns);                                                                                      \
    }
#else
#define KERNEL(name)                                                                                                   \
    void name(long) {                                                                                                  \
    }
#endif

#define LAUNCH(kernel, grid, block, ns, stream)                                                                        \
    do {                                                                                                               \
        long length = ns;                                                                                              \
        void *arguments[] = {&length};                                                                                 \
        CHECK(cudaLaunchKernel((void *)kernel, grid, block, arguments, 0, stream));                                    \
    } while (0)
