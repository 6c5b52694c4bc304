#include "test.h"

TEST(a_queue_describes_itself) {
    cl_queue_properties given[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_command_queue listed = CREATE(clCreateCommandQueueWithProperties, context, device, given);
    EQUAL(INFO(cl_context, clGetCommandQueueInfo, listed, CL_QUEUE_CONTEXT), context);
    EQUAL(INFO(cl_device_id, clGetCommandQueueInfo, listed, CL_QUEUE_DEVICE), device);
    EQUAL(INFO(cl_bitfield, clGetCommandQueueInfo, listed, CL_QUEUE_PROPERTIES), CL_QUEUE_PROFILING_ENABLE);
    INFO_IS_ARRAY(given, clGetCommandQueueInfo, listed, CL_QUEUE_PROPERTIES_ARRAY);
    EQUAL(INFO_SIZE(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES_ARRAY), 0);
    FAILS(CL_INVALID_COMMAND_QUEUE, clGetCommandQueueInfo(queue, CL_QUEUE_SIZE, 4, &(cl_uint){0}, NULL));
    REFUSED(CL_INVALID_VALUE, clCreateCommandQueueWithProperties, context, device,
            (cl_queue_properties[]){0x7777, 1, 0});
}

TEST(an_in_order_queue_holds_later_commands_behind_a_waiting_one) {
    cl_mem buffer = zeroed_buffer(sizeof(int));
    cl_event gate = user_event(), second;
    OK(clEnqueueFillBuffer(queue, buffer, &(int){1}, 4, 0, 4, 1, &gate, NULL));
    OK(clEnqueueFillBuffer(queue, buffer, &(int){2}, 4, 0, 4, 0, NULL, &second));
    OK(clFlush(queue));
    /* Another queue runs meanwhile. */
    int seen = -1;
    OK(clEnqueueReadBuffer(new_queue(0), zeroed_buffer(4), CL_TRUE, 0, 4, &seen, NO_EVENTS));
    EQUAL(seen, 0);
    CHECK(status_of(second) > CL_RUNNING);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EQUAL(first_int(buffer), 2);
}

TEST(an_out_of_order_queue_lets_a_command_overtake) {
    queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem held = zeroed_buffer(4), free = zeroed_buffer(4);
    cl_event gate = user_event(), first, second;
    int one = 1, two = 2;
    OK(clEnqueueWriteBuffer(queue, held, CL_FALSE, 0, 4, &one, 1, &gate, &first));
    OK(clEnqueueWriteBuffer(queue, free, CL_FALSE, 0, 4, &two, 0, NULL, &second));
    OK(clWaitForEvents(1, &second));
    /* PoCL's blocking calls wait for the whole queue. */
    if (!native(POCL))
        EQUAL(first_int(free), 2);
    CHECK(status_of(first) > CL_RUNNING);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    EQUAL(first_int(held), 1);
}

TEST(barriers_and_markers_order_an_out_of_order_queue) {
    queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = zeroed_buffer(4);
    cl_event gate = user_event(), marker;
    int seen[2] = {0};
    OK(clEnqueueFillBuffer(queue, buffer, &(int){5}, 4, 0, 4, 1, &gate, NULL));
    OK(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, &seen[0], NO_EVENTS));
    OK(clEnqueueBarrier(queue));
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &seen[0], NO_EVENTS));
    OK(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, &seen[1], NO_EVENTS));
    OK(clEnqueueMarker(queue, &marker));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &marker));
    EQUAL(seen[0], 5);
    EQUAL(seen[1], 5);
}

TEST(finish_after_flush_waits_for_the_work_and_its_data) {
    enum { ITEMS = 1 << 20 };
    cl_mem buffer = zeroed_buffer(ITEMS * 4);
    cl_kernel kernel = adder(buffer, 1);
    int *seen = calloc(ITEMS, 4);
    for (int round = 1; round <= 5; round++) {
        launch(kernel, ITEMS);
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, ITEMS * 4, seen, NO_EVENTS));
        OK(clFlush(queue));
        OK(clFinish(queue));
        EQUAL(seen[ITEMS - 1], round);
        EQUAL(seen[0], round);
    }
}

TEST(releasing_a_queue_completes_its_unflushed_work) {
    cl_command_queue doomed = new_queue(0);
    cl_mem buffer = zeroed_buffer(4);
    cl_event read;
    int seen = 0;
    OK(clEnqueueTask(doomed, adder(buffer, 9), NO_EVENTS));
    OK(clEnqueueReadBuffer(doomed, buffer, CL_FALSE, 0, 4, &seen, 0, NULL, &read));
    OK(clReleaseCommandQueue(doomed));
    EVENTUALLY(status_of(read) == CL_COMPLETE);
    EQUAL(seen, 9);
}

/* Makes as many non-blocking enqueues as its argument says, with no event and with one. */
ROLE(enqueue_many_commands) {
    open_device();
    cl_mem buffer = zeroed_buffer(8);
    cl_kernel kernel = adder(buffer, 1);
    int rounds = atoi(arguments[0]) / 4, *written = calloc(rounds, 4), *read = calloc(rounds, 4);
    for (int i = 0; i < rounds; i++) {
        cl_event launched;
        written[i] = i;
        SET_ARG(kernel, 1, i);
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &written[i], NO_EVENTS));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(1), NULL, 0, NULL, &launched));
        OK(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 4, 1, &launched, NULL));
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 4, 4, &read[i], NO_EVENTS));
        OK(clReleaseEvent(launched));
    }
    OK(clFinish(queue));
    for (int i = 0; i < rounds; i++)
        EQUAL(read[i], 2 * i);
}
