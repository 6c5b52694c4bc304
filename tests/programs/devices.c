#include "test.h"

TEST(names_and_limits_are_the_drivers) {
    cl_platform_info platform_texts[] = {CL_PLATFORM_NAME, CL_PLATFORM_VENDOR, CL_PLATFORM_PROFILE};
    for (size_t i = 0; i < COUNT(platform_texts); i++)
        puts(INFO_TEXT(clGetPlatformInfo, platform, platform_texts[i]));

    cl_device_info values[] = {
        CL_DEVICE_NAME,
        CL_DEVICE_VENDOR,
        CL_DEVICE_VENDOR_ID,
        CL_DEVICE_TYPE,
        CL_DRIVER_VERSION,
        CL_DEVICE_MAX_COMPUTE_UNITS,
        CL_DEVICE_MAX_WORK_ITEM_SIZES,
        CL_DEVICE_MAX_WORK_GROUP_SIZE,
        CL_DEVICE_MAX_MEM_ALLOC_SIZE,
        CL_DEVICE_LOCAL_MEM_SIZE,
        CL_DEVICE_MEM_BASE_ADDR_ALIGN,
        CL_DEVICE_IMAGE_SUPPORT,
        CL_DEVICE_IMAGE2D_MAX_WIDTH,
        CL_DEVICE_SINGLE_FP_CONFIG,
        CL_DEVICE_DOUBLE_FP_CONFIG,
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES,
        CL_DEVICE_MAX_PARAMETER_SIZE,
    };
    for (size_t i = 0; i < COUNT(values); i++) {
        size_t size = INFO_SIZE(clGetDeviceInfo, device, values[i]);
        printf("%#x: %zu bytes, %lx\n", values[i], size,
               checksum(INFO_TEXT(clGetDeviceInfo, device, values[i]), size));
    }
    EQUAL(INFO(cl_platform_id, clGetDeviceInfo, device, CL_DEVICE_PLATFORM), platform);
    EQUAL(INFO(cl_device_id, clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE), NULL);
}

TEST(enumeration_and_queries_check_their_arguments) {
    cl_uint count;
    cl_device_id found;
    char small[1];
    FAILS(CL_DEVICE_NOT_FOUND, clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &found, &count));
    if (!native(POCL))
        FAILS(CL_INVALID_DEVICE_TYPE, clGetDeviceIDs(platform, 0, 1, &found, &count));
    FAILS(CL_INVALID_VALUE, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, &found, &count));
    FAILS(CL_INVALID_VALUE, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, NULL, NULL));
    FAILS(CL_INVALID_VALUE, clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof small, small, NULL));
    FAILS(CL_INVALID_VALUE, clGetPlatformInfo(platform, 0x7777, 0, NULL, &(size_t){0}));
    FAILS(CL_INVALID_VALUE, clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof small, small, NULL));
    FAILS(CL_INVALID_VALUE, clGetDeviceInfo(device, 0x7777, 0, NULL, &(size_t){0}));
}

TEST(what_cannot_cross_a_network_is_reported_absent) {
    cl_bitfield svm = INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES);
    CHECK(svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    if (!proxied)
        return;
    EQUAL(svm, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
    EQUAL(clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0), NULL);
    CHECK(!has_extension("cl_intel_unified_shared_memory"));
    EQUAL(strncmp(INFO_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_VERSION), "OpenCL 3.0 ", 11), 0);
    EQUAL(strncmp(INFO_TEXT(clGetDeviceInfo, device, CL_DEVICE_VERSION), "OpenCL 3.0 ", 11), 0);
    EQUAL(INFO(cl_version, clGetDeviceInfo, device, CL_DEVICE_NUMERIC_VERSION), CL_MAKE_VERSION(3, 0, 0));
}

TEST(a_sub_device_knows_its_parent_and_runs_kernels) {
    cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_uint count;
    OK(clCreateSubDevices(device, equally, 0, NULL, &count));
    EQUAL(count, INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS));
    cl_device_id parts[count];
    OK(clCreateSubDevices(device, equally, count, parts, NULL));
    EQUAL(INFO(cl_device_id, clGetDeviceInfo, parts[0], CL_DEVICE_PARENT_DEVICE), device);
    EQUAL(INFO(cl_platform_id, clGetDeviceInfo, parts[0], CL_DEVICE_PLATFORM), platform);
    INFO_IS_ARRAY(equally, clGetDeviceInfo, parts[0], CL_DEVICE_PARTITION_TYPE);
    OK(clRetainDevice(parts[0]));
    EQUAL(INFO(cl_uint, clGetDeviceInfo, parts[0], CL_DEVICE_REFERENCE_COUNT), 2);

    device = parts[count - 1];
    context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = new_queue(0);
    EQUAL(result_of(adder(NULL, 7)), 7);
}

TEST_ON(INTEL, timers_advance) {
    cl_ulong device_before, host_before, host_between, device_after, host_after;
    OK(clGetDeviceAndHostTimer(device, &device_before, &host_before));
    OK(clGetHostTimer(device, &host_between));
    usleep(1000);
    OK(clGetDeviceAndHostTimer(device, &device_after, &host_after));
    CHECK(device_before < device_after);
    CHECK(host_before <= host_between && host_between < host_after);
    FAILS(CL_INVALID_VALUE, clGetHostTimer(device, NULL));
}
