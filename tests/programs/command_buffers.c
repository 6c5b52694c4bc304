/* cl_khr_command_buffer, in whichever version the device has. The signatures changed between versions, so
 * they come from the arguments given here and not from a header. */
#include "test.h"

enum { INFO_QUEUES = 0x1294, INFO_NUM_QUEUES, INFO_REFERENCE_COUNT, INFO_STATE };
enum { STATE_RECORDING, COMMAND_TYPE = 0x12A8 };

#define CALL(name, ...) ((cl_int (*)())extension_function(name))(__VA_ARGS__)

static cl_version extension_version(void) {
    size_t count =
        INFO_SIZE(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS_WITH_VERSION) / sizeof(cl_name_version);
    cl_name_version *list = (void *)INFO_TEXT(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS_WITH_VERSION);
    for (size_t i = 0; i < count; i++)
        if (strcmp(list[i].name, "cl_khr_command_buffer") == 0)
            return list[i].version;
    FAIL("the device lacks cl_khr_command_buffer");
    return 0;
}

static void *commands;
static cl_uint last_point;
static bool any_recorded;

/* Each command waits for the one before. */
#define IN_SEQUENCE (cl_uint) any_recorded, any_recorded ? &(cl_uint){last_point} : NULL, &last_point, NULL

/* From version 0.9.5 on, every command takes properties after its queue. */
#define RECORD(name, ...)                                                                                    \
    ({                                                                                                       \
        OK(extension_version() >= CL_MAKE_VERSION(0, 9, 5)                                                   \
               ? CALL(name, commands, NULL, NULL, ##__VA_ARGS__, IN_SEQUENCE)                                \
               : CALL(name, commands, NULL, ##__VA_ARGS__, IN_SEQUENCE));                                    \
        any_recorded = true;                                                                                 \
    })

static void start_recording(void) {
    void *(*create)(cl_uint, const cl_command_queue *, const cl_properties *, cl_int *) =
        extension_function("clCreateCommandBufferKHR");
    commands = CREATE(create, 1, &queue, NULL);
}

static cl_int enqueue_commands(cl_event *event) {
    return CALL("clEnqueueCommandBufferKHR", 0, NULL, commands, 0, NULL, event);
}

TEST(a_recording_replays_with_the_arguments_that_it_captured) {
    printf("%#x\n", extension_version());
    cl_mem sum = zeroed_buffer(8), copy = zeroed_buffer(8);
    cl_kernel kernel = adder(sum, 3);
    start_recording();
    RECORD("clCommandFillBufferKHR", sum, &(int){10}, 4ul, 4ul, 4ul);
    OK(CALL("clCommandNDRangeKernelKHR", commands, NULL, NULL, kernel, 1, NULL, SIZES(2), NULL, IN_SEQUENCE));
    RECORD("clCommandBarrierWithWaitListKHR");
    RECORD("clCommandCopyBufferKHR", sum, copy, 0ul, 0ul, 8ul);
    FAILS(CL_INVALID_OPERATION, enqueue_commands(NULL));
    OK(CALL("clFinalizeCommandBufferKHR", commands));
    if (!native(POCL))
        SET_ARG(kernel, 1, 1000);

    for (int round = 1; round <= 3; round++) {
        cl_event done;
        OK(enqueue_commands(&done));
        OK(clWaitForEvents(1, &done));
        EQUAL(INFO(cl_uint, clGetEventInfo, done, CL_EVENT_COMMAND_TYPE), COMMAND_TYPE);
        SAME_BYTES(contents(copy), ((int[]){3 * round, 13}), 8);
    }
}

TEST(a_recording_moves_pixels_and_rectangles) {
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_mem first = CREATE(clCreateImage2D, context, 0, &format, 2, 1, 0, NULL);
    cl_mem second = CREATE(clCreateImage2D, context, 0, &format, 2, 1, 0, NULL);
    cl_mem staging = buffer_of("abcd....", 8), out = zeroed_buffer(8);
    size_t zero[3] = {0}, both[] = {2, 1, 1};
    start_recording();
    RECORD("clCommandFillImageKHR", first, (cl_uint[]){1, 2, 3, 4}, zero, both);
    RECORD("clCommandCopyBufferToImageKHR", staging, first, 0ul, SIZES(1, 0, 0), SIZES(1, 1, 1));
    RECORD("clCommandCopyImageKHR", first, second, zero, zero, both);
    RECORD("clCommandCopyImageToBufferKHR", second, staging, zero, both, 0ul);
    RECORD("clCommandCopyBufferRectKHR", staging, out, zero, zero, SIZES(2, 2, 1), 4ul, 0ul, 2ul, 0ul);
    OK(CALL("clFinalizeCommandBufferKHR", commands));
    OK(enqueue_commands(NULL));
    SAME_BYTES(contents(out), "\1\2ab\0\0\0\0", 8);
}

TEST(a_command_buffer_describes_itself) {
    cl_int (*get_info)(void *, cl_uint, size_t, void *, size_t *) =
        extension_function("clGetCommandBufferInfoKHR");
    start_recording();
    EQUAL(INFO(cl_uint, get_info, commands, INFO_NUM_QUEUES), 1);
    if (!native(POCL))
        EQUAL(INFO(cl_command_queue, get_info, commands, INFO_QUEUES), queue);
    EQUAL(INFO(cl_uint, get_info, commands, INFO_STATE), STATE_RECORDING);
    OK(CALL("clFinalizeCommandBufferKHR", commands));
    printf("%u\n", INFO(cl_uint, get_info, commands, INFO_STATE));
    OK(CALL("clRetainCommandBufferKHR", commands));
    EQUAL(INFO(cl_uint, get_info, commands, INFO_REFERENCE_COUNT), 2);
    OK(CALL("clReleaseCommandBufferKHR", commands));
    OK(CALL("clReleaseCommandBufferKHR", commands));
}
