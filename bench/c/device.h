/* The first device of the first platform, and a counter on it that checks every launch. */
#pragma once
#include "measure.h"
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define NO_EVENTS 0, NULL, NULL

#define OK(call)                                                                                             \
    ({                                                                                                       \
        cl_int error_ = (call);                                                                              \
        if (error_)                                                                                          \
            FAIL("%s: error %d", #call, error_);                                                             \
    })

/* Calls a function that ends in errcode_ret, and yields its result. */
#define CREATE(function, ...)                                                                                \
    ({                                                                                                       \
        cl_int error_;                                                                                       \
        __auto_type object_ = function(__VA_ARGS__, &error_);                                                \
        if (error_)                                                                                          \
            FAIL("%s: error %d", #function, error_);                                                         \
        object_;                                                                                             \
    })

#define SET_ARG(kernel, index, variable) OK(clSetKernelArg(kernel, index, sizeof variable, &variable))

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

/* Names the device and the platform on stderr, as examples/nbody.c does. */
static inline void open_device(void) {
    cl_platform_id platform;
    char name[1024], version[1024];
    setvbuf(stdout, NULL, _IOLBF, 0);
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    OK(clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof version, version, NULL));
    fprintf(stderr, "device:   %s\nplatform: %s\n", name, version);
    context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = CREATE(clCreateCommandQueue, context, device, 0);
}

static inline cl_program build(const char *source) {
    cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
    OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    return program;
}

static inline cl_mem new_buffer(size_t size) {
    return CREATE(clCreateBuffer, context, CL_MEM_READ_WRITE, size, NULL);
}

#define ADD_SOURCE "kernel void add(global uint *sum, uint step) { sum[get_global_id(0)] += step; }"

static cl_kernel add;
static cl_mem counter;
static cl_uint expected;

static inline void open_counter(cl_program program) {
    add = CREATE(clCreateKernel, program, "add");
    counter = new_buffer(sizeof expected);
    OK(clEnqueueWriteBuffer(queue, counter, CL_TRUE, 0, sizeof expected, &expected, NO_EVENTS));
}

/* Adds to the first word of a buffer. */
static inline void launch(cl_mem target, cl_uint step, cl_event *event) {
    size_t one = 1;
    SET_ARG(add, 0, target);
    SET_ARG(add, 1, step);
    OK(clEnqueueNDRangeKernel(queue, add, 1, NULL, &one, &one, 0, NULL, event));
    if (target == counter)
        expected += step;
}

static inline void read_counter(void) {
    cl_uint value;
    OK(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof value, &value, NO_EVENTS));
    if (value != expected)
        FAIL("the counter is %u, not %u", value, expected);
}

static inline void launch_read(void) {
    launch(counter, 1, NULL);
    read_counter();
}

static inline void launch_thousand(void) {
    for (cl_uint i = 0; i < 1000; i++)
        launch(counter, i, NULL);
    read_counter();
}
