/* An N-body simulation in plain OpenCL. Nothing in it knows about farcl.
 *
 *     cc examples/nbody.c -o nbody -lOpenCL
 *     farcl run -- ./nbody [BODIES [STEPS]]
 *
 * It names its device on stderr, and prints a checksum of the final state on stdout. On one device the
 * checksum is the same, bit for bit, with and without farcl.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A position's w is the body's mass. */
static const char *SOURCE =
    "kernel void advance(global const float4 *position, global float4 *next_position,\n"
    "                    global float4 *velocity, float dt) {\n"
    "    const float softening = 0.01f;\n"
    "    size_t self = get_global_id(0);\n"
    "    float4 here = position[self];\n"
    "    float3 pull = 0;\n"
    "    for (size_t other = 0; other < get_global_size(0); other++) {\n"
    "        float3 r = position[other].xyz - here.xyz;\n"
    "        float inverse = rsqrt(dot(r, r) + softening);\n"
    "        pull += r * (position[other].w * inverse * inverse * inverse);\n"
    "    }\n"
    "    float3 v = velocity[self].xyz + pull * dt;\n"
    "    velocity[self] = (float4)(v, 0);\n"
    "    next_position[self] = (float4)(here.xyz + v * dt, here.w);\n"
    "}\n";

static void check(cl_int error, const char *action) {
    if (error != CL_SUCCESS) {
        fprintf(stderr, "nbody: cannot %s: OpenCL error %d\n", action, error);
        exit(1);
    }
}

static cl_context open_type(cl_device_type type, cl_int *error) {
    cl_context context = clCreateContextFromType(NULL, type, NULL, NULL, error);
    cl_platform_id platform;
    /* A driver need not choose a platform by itself, and NVIDIA's does not. */
    if (*error == CL_INVALID_PLATFORM && clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS) {
        cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
        context = clCreateContextFromType(properties, type, NULL, NULL, error);
    }
    return context;
}

static cl_context open_gpu_or_cpu(void) {
    cl_int error;
    cl_context context = open_type(CL_DEVICE_TYPE_GPU, &error);
    if (error == CL_DEVICE_NOT_FOUND)
        context = open_type(CL_DEVICE_TYPE_CPU, &error);
    check(error, "find a GPU or a CPU");
    return context;
}

static cl_device_id first_device(cl_context context) {
    size_t size;
    check(clGetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size), "count the devices");
    cl_device_id devices[size / sizeof(cl_device_id)];
    check(clGetContextInfo(context, CL_CONTEXT_DEVICES, size, devices, NULL), "list the devices");
    return devices[0];
}

static void describe(cl_device_id device) {
    char name[1024], version[1024];
    cl_platform_id platform;
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "name the device");
    check(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL), "find the platform");
    check(clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof version, version, NULL),
          "name the platform");
    fprintf(stderr, "device:   %s\nplatform: %s\n", name, version);
}

static cl_kernel build_kernel(cl_context context, cl_device_id device) {
    cl_int error;
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &error);
    check(error, "create the program");
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "build the program");
    cl_kernel kernel = clCreateKernel(program, "advance", &error);
    check(error, "create the kernel");
    clReleaseProgram(program);
    return kernel;
}

/* In [-1, 1), and the same sequence on every machine. */
static float next_random(void) {
    static uint32_t state = 1;
    state = state * 1664525u + 1013904223u;
    return (float)(state >> 8) / (1 << 23) - 1;
}

/* A flat cloud that turns about its centre. */
static void scatter(cl_float4 *position, cl_float4 *velocity, size_t bodies) {
    for (size_t i = 0; i < bodies; i++) {
        float x = next_random(), y = next_random(), z = next_random() / 8;
        position[i] = (cl_float4){{x, y, z, 1.0f / bodies}};
        velocity[i] = (cl_float4){{-y / 2, x / 2, 0, 0}};
    }
}

static cl_mem wrap(cl_context context, cl_float4 *array, size_t size) {
    cl_int error;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, size, array, &error);
    check(error, "create a buffer");
    return buffer;
}

/* Folds a buffer's bytes into an FNV-1a hash. */
static uint64_t hash_buffer(uint64_t hash, cl_command_queue queue, cl_mem buffer, size_t size) {
    cl_int error;
    uint8_t *bytes = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, size, 0, NULL, NULL, &error);
    check(error, "map a buffer");
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3;
    check(clEnqueueUnmapMemObject(queue, buffer, bytes, 0, NULL, NULL), "unmap a buffer");
    return hash;
}

int main(int argc, char **argv) {
    int count = argc > 1 ? atoi(argv[1]) : 1024;
    int steps = argc > 2 ? atoi(argv[2]) : 100;
    if (argc > 3 || count < 1 || steps < 1) {
        fprintf(stderr, "usage: nbody [BODIES [STEPS]]\n");
        return 2;
    }

    cl_int error;
    cl_context context = open_gpu_or_cpu();
    cl_device_id device = first_device(context);
    describe(device);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &error);
    check(error, "create a queue");
    cl_kernel kernel = build_kernel(context, device);

    size_t bodies = count, size = bodies * sizeof(cl_float4);
    cl_float4 *host = calloc(3, size);
    check(host ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "allocate the bodies");
    scatter(host, host + 2 * bodies, bodies);
    /* Each step reads one set of positions and writes the other. */
    cl_mem position[2] = {wrap(context, host, size), wrap(context, host + bodies, size)};
    cl_mem velocity = wrap(context, host + 2 * bodies, size);

    const float dt = 0.01f;
    check(clSetKernelArg(kernel, 2, sizeof velocity, &velocity), "pass the velocities");
    check(clSetKernelArg(kernel, 3, sizeof dt, &dt), "pass the time step");
    for (int step = 0; step < steps; step++) {
        check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &position[step % 2]), "pass the positions");
        check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &position[1 - step % 2]), "pass the next positions");
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &bodies, NULL, 0, NULL, NULL), "launch a step");
    }

    uint64_t checksum = hash_buffer(0xcbf29ce484222325, queue, position[steps % 2], size);
    checksum = hash_buffer(checksum, queue, velocity, size);
    check(clFinish(queue), "finish");
    printf("%zu bodies, %d steps, checksum %016" PRIx64 "\n", bodies, steps, checksum);

    clReleaseMemObject(position[0]);
    clReleaseMemObject(position[1]);
    clReleaseMemObject(velocity);
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    free(host);
    return 0;
}
