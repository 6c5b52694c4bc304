#include "test.h"

/* Extensions with host functions that a CPU driver lists, or that farcl carries. */
static const struct {
    const char *name, *functions;
} EXTENSIONS[] = {
    {"cl_khr_il_program", "clCreateProgramWithILKHR"},
    {"cl_khr_subgroups", "clGetKernelSubGroupInfoKHR"},
    {"cl_khr_create_command_queue", "clCreateCommandQueueWithPropertiesKHR"},
    {"cl_khr_suggested_local_work_size", "clGetKernelSuggestedLocalWorkSizeKHR"},
    {"cl_khr_command_buffer",
     "clCreateCommandBufferKHR clFinalizeCommandBufferKHR clRetainCommandBufferKHR clReleaseCommandBufferKHR "
     "clEnqueueCommandBufferKHR clGetCommandBufferInfoKHR clCommandBarrierWithWaitListKHR clCommandCopyBufferKHR "
     "clCommandCopyBufferRectKHR clCommandCopyBufferToImageKHR clCommandCopyImageKHR clCommandCopyImageToBufferKHR "
     "clCommandFillBufferKHR clCommandFillImageKHR clCommandNDRangeKernelKHR"},
    {"cl_khr_command_buffer_mutable_dispatch", "clUpdateMutableCommandsKHR clGetMutableCommandInfoKHR"},
    {"cl_intel_unified_shared_memory", "clHostMemAllocINTEL"},
    {"cl_intel_concurrent_dispatch", "clGetKernelMaxConcurrentWorkGroupCountINTEL"},
};

TEST(every_function_of_a_listed_extension_has_an_address) {
    for (size_t i = 0; i < COUNT(EXTENSIONS); i++)
        if (has_extension(EXTENSIONS[i].name))
            for (char *rest = strdup(EXTENSIONS[i].functions), *name; (name = strsep(&rest, " "));)
                extension_function(name);
    EQUAL(clGetExtensionFunctionAddressForPlatform(platform, "clNoSuchFunction"), NULL);
}

TEST(both_lists_of_extensions_agree) {
    size_t count =
        INFO_SIZE(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS_WITH_VERSION) / sizeof(cl_name_version);
    cl_name_version *versioned =
        (void *)INFO_TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS_WITH_VERSION);
    for (size_t i = 0; i < count; i++)
        CHECK(has_extension(versioned[i].name));
    char *list = INFO_TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
    for (char *word; (word = strsep(&list, " "));)
        count -= *word != '\0';
    EQUAL(count, 0);
}

TEST_ON(INTEL, the_suggested_local_size_is_the_drivers) {
    CHECK(has_extension("cl_khr_suggested_local_work_size"));
    cl_int (*suggest)(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, size_t *) =
        extension_function("clGetKernelSuggestedLocalWorkSizeKHR");
    size_t local[2] = {0};
    OK(suggest(queue, adder(zeroed_buffer(4096), 1), 2, NULL, SIZES(1024, 6), local));
    CHECK(local[0] && 1024 % local[0] == 0);
    printf("%zu %zu\n", local[0], local[1]);
}

/* Prints whether the driver has it, so that farcl has it where the driver does. */
TEST(the_create_command_queue_extension_makes_a_queue_where_it_is_listed) {
    bool listed = has_extension("cl_khr_create_command_queue");
    printf("%d\n", listed);
    if (!listed)
        return;
    typeof(clCreateCommandQueueWithProperties) *create =
        extension_function("clCreateCommandQueueWithPropertiesKHR");
    queue = CREATE(create, context, device,
                   (cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0});
    EQUAL(INFO(cl_bitfield, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES), CL_QUEUE_PROFILING_ENABLE);
}
