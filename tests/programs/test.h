/* The device that a case runs on, and shorthand for the calls that it is not about. */
#pragma once
#include "check.h"

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static bool proxied;

/* The last three arguments of an enqueue that waits for no event and returns none. */
#define NO_EVENTS 0, NULL, NULL
#define SIZES(...) ((size_t[]){__VA_ARGS__})

/* Opens the first device of the first platform, which is farcl's exactly if EXPECT_FARCL is set. */
static void open_device(void) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    proxied = strstr(INFO_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_VERSION), "farcl");
    EQUAL(proxied, getenv("EXPECT_FARCL") != NULL);
    context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = CREATE(clCreateCommandQueueWithProperties, context, device, NULL);
}

#define POCL "Portable Computing Language"
#define INTEL "Intel"

static inline bool driver_is(const char *driver) {
    return strstr(INFO_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_NAME), driver);
}

/* Guards checks where a driver departs from the spec. farcl is held to the spec on that driver too. */
static inline bool native(const char *driver) {
    return !proxied && driver_is(driver);
}

static inline bool has_extension(const char *name) {
    char *list = INFO_TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
    for (char *word; (word = strsep(&list, " "));)
        if (strcmp(word, name) == 0)
            return true;
    return false;
}

static inline void *extension_function(const char *name) {
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function)
        FAIL("%s has no address", name);
    return function;
}

static inline cl_command_queue new_queue(cl_command_queue_properties properties) {
    return CREATE(clCreateCommandQueue, context, device, properties);
}

/* Fresh memory whose bytes depend on the seed and have no short period. */
static inline uint8_t *noise(size_t size, uint32_t seed) {
    uint8_t *bytes = aligned_alloc(4096, (size + 4095) & ~4095ul);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (seed = seed * 1664525u + 1013904223u) >> 24;
    return bytes;
}

static inline uint64_t checksum(const void *data, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
    return hash;
}

static inline cl_mem buffer_of(const void *data, size_t size) {
    return CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, (void *)data);
}

static inline cl_mem zeroed_buffer(size_t size) {
    return buffer_of(calloc(size, 1), size);
}

static inline cl_mem sub_buffer(cl_mem parent, size_t origin, size_t size) {
    return CREATE(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION,
                  &(cl_buffer_region){origin, size});
}

static inline void *contents(cl_mem buffer) {
    size_t size = INFO(size_t, clGetMemObjectInfo, buffer, CL_MEM_SIZE);
    void *bytes = calloc(size, 1);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, bytes, NO_EVENTS));
    return bytes;
}

static inline int first_int(cl_mem buffer) {
    return *(int *)contents(buffer);
}

static inline cl_program program_of(const char *source) {
    return CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
}

static inline char *build_log(cl_program program) {
    return INFO_TEXT(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
}

static inline cl_program built(cl_program program, const char *options) {
    cl_int error = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    if (error != CL_SUCCESS)
        FAIL("the build failed with %d: %s", error, build_log(program));
    return program;
}

/* Builds a source whose kernel is named k. */
static inline cl_kernel kernel_with_options(const char *source, const char *options) {
    return CREATE(clCreateKernel, built(program_of(source), options), "k");
}

static inline cl_kernel kernel_of(const char *source) {
    return kernel_with_options(source, NULL);
}

#define SET_ARG(kernel, index, value)                                                                        \
    ({                                                                                                       \
        __auto_type argument_ = (value);                                                                     \
        OK(clSetKernelArg(kernel, index, sizeof argument_, &argument_));                                     \
    })

static inline void launch(cl_kernel kernel, size_t items) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, NO_EVENTS));
}

/* Runs one work-item of a kernel whose first argument is `global int *`, and returns what it stored. */
static inline int result_of(cl_kernel kernel) {
    cl_mem out = zeroed_buffer(sizeof(int));
    SET_ARG(kernel, 0, out);
    launch(kernel, 1);
    return first_int(out);
}

#define ADD_SOURCE "kernel void k(global int *data, int amount) { data[get_global_id(0)] += amount; }"

/* A kernel that adds to each int of a buffer. */
static inline cl_kernel adder(cl_mem buffer, int amount) {
    cl_kernel kernel = kernel_of(ADD_SOURCE);
    SET_ARG(kernel, 0, buffer);
    SET_ARG(kernel, 1, amount);
    return kernel;
}

static inline cl_event user_event(void) {
    return CREATE(clCreateUserEvent, context);
}

static inline cl_int status_of(cl_event event) {
    return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

static inline void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}
