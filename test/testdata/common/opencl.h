// What the OpenCL programs of the tests share. They run with OCL_ICD_VENDORS=libpocl.so.2.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(call) check(call, #call)

static inline void check(cl_int error, const char *call) {
    if (error != CL_SUCCESS) {
        printf("%s gave %d\n", call, error);
        exit(1);
    }
}

static cl_device_id device;
static cl_context context;

static inline void open_device(unsigned index) {
    cl_platform_id platform;
    cl_device_id devices[8];
    cl_uint count;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 8, devices, &count));
    device = devices[index % count];
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
}

static inline cl_kernel build_kernel(const char *source, const char *name) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return clCreateKernel(program, name, NULL);
}

// The runtime's own figure for a command that has ended, in nanoseconds. It releases the event.
static inline cl_ulong time_of(cl_event event) {
    cl_ulong start, end;
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    CHECK(clReleaseEvent(event));
    return end - start;
}

static inline void doze(void *microseconds) {
    usleep(*(unsigned *)microseconds);
}

// A kernel that sleeps. It takes no compiler, which is what PoCL spends its time on.
#define LAUNCH_SLEEPER(queue, microseconds, ...)                                                                       \
    CHECK(clEnqueueNativeKernel(queue, doze, &(unsigned){microseconds}, sizeof(unsigned), 0, NULL, NULL, __VA_ARGS__))
