// launches BATCH [timed] prints the nanoseconds of a launch of an empty kernel, with a wait after each batch.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WAITS = 5000, LEAST_LAUNCHES = 60000 };

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

int main(int count, char **arguments) {
    int batch = atoi(arguments[1]), is_timed = count > 2;
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, is_timed ? CL_QUEUE_PROFILING_ENABLE : 0, NULL);
    const char *source = "kernel void nothing(void) {}";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "nothing", NULL);
    const size_t one = 1;
    cl_event events[batch];
    int launches = WAITS * batch + LEAST_LAUNCHES;
    double began = seconds();
    for (int launched = 0; launched < launches; launched += batch) {
        for (int i = 0; i < batch; i++)
            if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, is_timed ? &events[i] : NULL))
                return 1;
        clFinish(queue);
        for (int i = 0; is_timed && i < batch; i++) {
            cl_ulong start, end;
            clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
            clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
            clReleaseEvent(events[i]);
        }
    }
    printf("%f\n", (seconds() - began) / launches * 1e9);
}
