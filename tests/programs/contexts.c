#include "test.h"
#include <CL/cl_gl.h>

#define PROPERTIES(...) ((cl_context_properties[]){__VA_ARGS__, 0})
#define THE_PLATFORM CL_CONTEXT_PLATFORM, (cl_context_properties)platform

TEST(a_repeated_or_unknown_property_is_invalid) {
    cl_context_properties *lists[] = {
        PROPERTIES(THE_PLATFORM, THE_PLATFORM),
        PROPERTIES(THE_PLATFORM, 0x7777, 1),
    };
    for (size_t i = 0; i < COUNT(lists); i++) {
        REFUSED(CL_INVALID_PROPERTY, clCreateContext, lists[i], 1, &device, NULL, NULL);
        REFUSED(CL_INVALID_PROPERTY, clCreateContextFromType, lists[i], CL_DEVICE_TYPE_ALL, NULL, NULL);
    }
}

TEST(a_bad_platform_is_invalid) {
    REFUSED(CL_INVALID_PLATFORM, clCreateContext, PROPERTIES(CL_CONTEXT_PLATFORM, 0), 1, &device, NULL, NULL);
    /* A handle of another type passes the loader, which only follows its dispatch table. */
    cl_context_properties *wrong_type = PROPERTIES(CL_CONTEXT_PLATFORM, (cl_context_properties)context);
    REFUSED(CL_INVALID_PLATFORM, clCreateContext, wrong_type, 1, &device, NULL, NULL);
}

TEST(no_devices_or_user_data_without_a_callback_is_an_invalid_value) {
    if (!native(INTEL))
        REFUSED(CL_INVALID_VALUE, clCreateContext, PROPERTIES(THE_PLATFORM), 0, &device, NULL, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateContext, PROPERTIES(THE_PLATFORM), 1, NULL, NULL, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateContext, NULL, 1, &device, NULL, "data");
    REFUSED(CL_INVALID_VALUE, clCreateContextFromType, NULL, CL_DEVICE_TYPE_ALL, NULL, "data");
}

TEST(a_null_device_is_invalid) {
    cl_device_id devices[] = {device, NULL};
    REFUSED(CL_INVALID_DEVICE, clCreateContext, PROPERTIES(THE_PLATFORM), 1, devices + 1, NULL, NULL);
    REFUSED(CL_INVALID_DEVICE, clCreateContext, NULL, 2, devices, NULL, NULL);
}

TEST(repeated_devices_count_once) {
    cl_context repeated =
        CREATE(clCreateContext, NULL, 3, (cl_device_id[]){device, device, device}, NULL, NULL);
    EQUAL(INFO(cl_uint, clGetContextInfo, repeated, CL_CONTEXT_NUM_DEVICES), 1);
    EQUAL(INFO(cl_device_id, clGetContextInfo, repeated, CL_CONTEXT_DEVICES), device);
}

TEST(properties_read_back_as_given) {
    EQUAL(INFO_SIZE(clGetContextInfo, context, CL_CONTEXT_PROPERTIES), 0);
    cl_context_properties given[] = {THE_PLATFORM, 0};
    cl_context listed = CREATE(clCreateContext, given, 1, &device, NULL, NULL);
    INFO_IS_ARRAY(given, clGetContextInfo, listed, CL_CONTEXT_PROPERTIES);
    cl_context typed = CREATE(clCreateContextFromType, given, CL_DEVICE_TYPE_CPU, NULL, NULL);
    INFO_IS_ARRAY(given, clGetContextInfo, typed, CL_CONTEXT_PROPERTIES);
}

TEST(a_context_keeps_its_devices_alive) {
    /* PoCL puts the parent device in the context. */
    if (native(POCL))
        return;
    cl_device_id part;
    cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
    OK(clCreateSubDevices(device, one_unit, 1, &part, NULL));
    cl_context holder = CREATE(clCreateContext, NULL, 1, &part, NULL, NULL);
    if (!native(INTEL))
        OK(clReleaseDevice(part));

    EQUAL(INFO(cl_device_id, clGetContextInfo, holder, CL_CONTEXT_DEVICES), part);
    EQUAL(INFO(cl_uint, clGetDeviceInfo, part, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    OK(clFinish(CREATE(clCreateCommandQueue, holder, part, 0)));
}

TEST(gl_sharing_gets_a_clean_error) {
    /* PoCL ignores the properties. */
    if (native(POCL))
        return;
    CHECK(!has_extension("cl_khr_gl_sharing"));
    cl_context_properties *sharing = PROPERTIES(THE_PLATFORM, CL_GL_CONTEXT_KHR, 1, CL_GLX_DISPLAY_KHR, 1);
    cl_int error = ERROR_OF(clCreateContext, sharing, 1, &device, NULL, NULL);
    CHECK(error == CL_INVALID_PROPERTY || error == CL_INVALID_OPERATION ||
          error == CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    if (proxied)
        CHECK(ERROR_OF(clCreateFromGLBuffer, context, CL_MEM_READ_WRITE, 1) < 0);
}

TEST(a_type_that_no_device_has_is_not_found) {
    if (!native(POCL)) {
        REFUSED(CL_DEVICE_NOT_FOUND, clCreateContextFromType, NULL, CL_DEVICE_TYPE_GPU, NULL, NULL);
        REFUSED(CL_INVALID_DEVICE_TYPE, clCreateContextFromType, PROPERTIES(THE_PLATFORM), 0, NULL, NULL);
    }
    cl_context fallback = CREATE(clCreateContextFromType, NULL, CL_DEVICE_TYPE_DEFAULT, NULL, NULL);
    EQUAL(INFO(cl_device_id, clGetContextInfo, fallback, CL_CONTEXT_DEVICES), device);
}
