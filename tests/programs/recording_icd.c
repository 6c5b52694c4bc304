/* A driver with cl_khr_mipmap_image, which no CPU driver has. It runs nothing: it appends the properties of
 * each sampler to the file that RECORDING names. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl_icd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static cl_icd_dispatch dispatch;
static struct object {
    cl_icd_dispatch *dispatch;
} platform = {&dispatch}, device = {&dispatch}, context = {&dispatch}, queue = {&dispatch},
  sampler = {&dispatch};

static cl_int answer(const void *data, size_t size, size_t capacity, void *value, size_t *size_ret) {
    if (value && capacity < size)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, data, size);
    if (size_ret)
        *size_ret = size;
    return CL_SUCCESS;
}
#define TEXT(text) answer(text, sizeof text, capacity, value, size_ret)
#define VALUE(type, number) answer(&(type){number}, sizeof(type), capacity, value, size_ret)

static cl_int get_platform_info(cl_platform_id id, cl_uint name, size_t capacity, void *value,
                                size_t *size_ret) {
    switch (name) {
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR: return TEXT("Recorder");
    case CL_PLATFORM_PROFILE: return TEXT("FULL_PROFILE");
    case CL_PLATFORM_VERSION: return TEXT("OpenCL 3.0 recorder");
    case CL_PLATFORM_EXTENSIONS: return TEXT("cl_khr_icd");
    case CL_PLATFORM_ICD_SUFFIX_KHR: return TEXT("REC");
    default: return CL_INVALID_VALUE;
    }
}

static cl_int get_device_info(cl_device_id id, cl_uint name, size_t capacity, void *value, size_t *size_ret) {
    switch (name) {
    case CL_DEVICE_NAME:
    case CL_DEVICE_VENDOR: return TEXT("Recorder");
    case CL_DEVICE_VERSION: return TEXT("OpenCL 3.0 recorder");
    case CL_DEVICE_EXTENSIONS: return TEXT("cl_khr_mipmap_image");
    case CL_DEVICE_TYPE: return VALUE(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_PLATFORM: return VALUE(void *, &platform);
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_IMAGE_SUPPORT: return VALUE(cl_bool, CL_TRUE);
    default: return CL_INVALID_VALUE;
    }
}

static cl_int list_one(struct object *object, void *list, cl_uint *count) {
    if (list)
        *(struct object **)list = object;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

static cl_int get_platform_ids(cl_uint capacity, cl_platform_id *list, cl_uint *count) {
    return list_one(&platform, list, count);
}

static cl_int get_device_ids(cl_platform_id id, cl_device_type type, cl_uint capacity, cl_device_id *list,
                             cl_uint *count) {
    return type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT) ? list_one(&device, list, count)
                                                                : CL_DEVICE_NOT_FOUND;
}

static void *created(struct object *object, cl_int *error) {
    if (error)
        *error = CL_SUCCESS;
    return object;
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *), void *user_data,
                                 cl_int *error) {
    return created(&context, error);
}

static cl_command_queue create_queue(cl_context owner, cl_device_id id, cl_bitfield properties,
                                     cl_int *error) {
    return created(&queue, error);
}

static cl_sampler create_sampler(cl_context owner, const cl_sampler_properties *properties, cl_int *error) {
    FILE *recording = fopen(getenv("RECORDING"), "a");
    if (!recording)
        abort();
    for (; properties && properties[0]; properties += 2)
        fprintf(recording, "%#lx=%#lx\n", properties[0], properties[1]);
    fclose(recording);
    return created(&sampler, error);
}

static cl_int succeed() {
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0)
        return get_platform_ids;
    return strcmp(name, "clGetPlatformInfo") == 0 ? get_platform_info : NULL;
}

static void *get_platform_function(cl_platform_id id, const char *name) {
    return clGetExtensionFunctionAddress(name);
}

static cl_icd_dispatch dispatch = {
    .clGetPlatformIDs = get_platform_ids,
    .clGetPlatformInfo = get_platform_info,
    .clGetDeviceIDs = get_device_ids,
    .clGetDeviceInfo = get_device_info,
    .clGetExtensionFunctionAddressForPlatform = get_platform_function,
    .clCreateContext = create_context,
    .clCreateCommandQueue = create_queue,
    .clCreateSamplerWithProperties = create_sampler,
    .clRetainDevice = succeed,
    .clReleaseDevice = succeed,
    .clRetainContext = succeed,
    .clReleaseContext = succeed,
    .clReleaseCommandQueue = succeed,
    .clRetainSampler = succeed,
    .clReleaseSampler = succeed,
    .clFlush = succeed,
    .clFinish = succeed,
};
