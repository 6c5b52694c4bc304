#include "test.h"

static cl_device_id pair[2];

static void open_both_devices(void) {
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, pair, NULL));
    context = CREATE(clCreateContext, NULL, 2, pair, NULL, NULL);
    queue = new_queue(0);
}

TEST_ON(POCL_PAIR, two_devices_share_a_buffer_in_event_order) {
    open_both_devices();
    INFO_IS_ARRAY(pair, clGetContextInfo, context, CL_CONTEXT_DEVICES);
    cl_command_queue queues[] = {queue, CREATE(clCreateCommandQueue, context, pair[1], 0)};
    cl_mem buffer = zeroed_buffer(sizeof(int));
    cl_kernel kernel = adder(buffer, 1);

    cl_event steps[11] = {user_event()};
    for (int i = 0; i < 10; i++) {
        OK(clEnqueueTask(queues[i % 2], kernel, 1, &steps[i], &steps[i + 1]));
        OK(clFlush(queues[i % 2]));
    }
    OK(clSetUserEventStatus(steps[0], CL_COMPLETE));
    OK(clWaitForEvents(1, &steps[10]));
    EQUAL(first_int(buffer), 10);
}

TEST_ON(POCL_PAIR, a_migrated_buffer_keeps_its_contents) {
    open_both_devices();
    uint8_t *data = noise(4096, 1);
    cl_mem buffer = buffer_of(data, 4096);
    cl_command_queue other = CREATE(clCreateCommandQueue, context, pair[1], 0);
    cl_event moved;
    OK(clEnqueueMigrateMemObjects(other, 1, &buffer, 0, 0, NULL, &moved));
    OK(clFlush(other));
    OK(clEnqueueMigrateMemObjects(queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_HOST, 1, &moved, NULL));
    SAME_BYTES(contents(buffer), data, 4096);
    EQUAL(INFO(cl_uint, clGetEventInfo, moved, CL_EVENT_COMMAND_TYPE), CL_COMMAND_MIGRATE_MEM_OBJECTS);
    FAILS(CL_INVALID_VALUE, clEnqueueMigrateMemObjects(queue, 0, NULL, 0, NO_EVENTS));
}

TEST_ON(POCL_PAIR, a_device_that_was_not_built_for_has_no_binary) {
    /* PoCL moves the one binary to the front, whichever device it is for. */
    if (native(POCL))
        return;
    open_both_devices();
    cl_program program = program_of(ADD_SOURCE);
    OK(clBuildProgram(program, 1, &pair[1], NULL, NULL, NULL));

    INFO_IS_ARRAY(pair, clGetProgramInfo, program, CL_PROGRAM_DEVICES);
    size_t sizes[2] = {1, 0};
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
    EQUAL(sizes[0], 0);
    CHECK(sizes[1] > 0);
    uint8_t *binaries[] = {noise(64, 1), malloc(sizes[1])};
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL));
    SAME_BYTES(binaries[0], noise(64, 1), 64);
    CREATE(clCreateProgramWithBinary, context, 1, &pair[1], &sizes[1], (const uint8_t **)&binaries[1], NULL);
}

TEST_ON(POCL_PAIR, a_device_outside_the_context_is_invalid) {
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, pair, NULL));
    REFUSED(CL_INVALID_DEVICE, clCreateCommandQueue, context, pair[1], 0);
    if (!native(POCL))
        FAILS(CL_INVALID_DEVICE, clBuildProgram(program_of(ADD_SOURCE), 1, &pair[1], NULL, NULL, NULL));
}
