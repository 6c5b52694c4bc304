#include "test.h"

typedef struct {
    atomic_int calls, status;
} Calls;

static void CL_CALLBACK note_call(cl_event event UNUSED, cl_int status, void *data) {
    Calls *calls = data;
    calls->status = status;
    calls->calls++;
}

static cl_event fill_after(cl_mem buffer, int value, cl_event awaited) {
    cl_event filled;
    OK(clEnqueueFillBuffer(queue, buffer, &value, 4, 0, 4, awaited != NULL, awaited ? &awaited : NULL,
                           &filled));
    return filled;
}

static void check_event(cl_event event, cl_command_type type) {
    EQUAL(INFO(cl_uint, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE), type);
    EQUAL(INFO(cl_context, clGetEventInfo, event, CL_EVENT_CONTEXT), context);
    EQUAL(INFO(cl_command_queue, clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE),
          type == CL_COMMAND_USER ? NULL : queue);
}

TEST(an_event_names_the_command_that_the_program_enqueued) {
    cl_mem buffer = zeroed_buffer(8);
    cl_event gate = user_event(), event;
    int word = 0;
    check_event(gate, CL_COMMAND_USER);
    EQUAL(status_of(gate), CL_SUBMITTED);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &word, 1, &gate, &event));
    check_event(event, CL_COMMAND_WRITE_BUFFER);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    void *mapped = CREATE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_WRITE, 0, 4, 0, NULL, &event);
    check_event(event, CL_COMMAND_MAP_BUFFER);
    EQUAL(status_of(event), CL_COMPLETE);
    OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, &event));
    check_event(event, CL_COMMAND_UNMAP_MEM_OBJECT);
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    check_event(event, CL_COMMAND_MARKER);
    OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, &event));
    check_event(event, CL_COMMAND_BARRIER);
    OK(clFinish(queue));
    EQUAL(status_of(event), CL_COMPLETE);
}

TEST(polling_after_a_flush_sees_the_command_complete) {
    cl_event filled = fill_after(zeroed_buffer(4), 1, NULL);
    OK(clFlush(queue));
    EVENTUALLY(status_of(filled) == CL_COMPLETE);
}

TEST(callbacks_fire_once_for_each_state_with_no_further_call) {
    static Calls calls[3], late;
    cl_event gate = user_event(), filled = fill_after(zeroed_buffer(4), 1, gate);
    for (int state = CL_COMPLETE; state <= CL_SUBMITTED; state++)
        OK(clSetEventCallback(filled, state, note_call, &calls[state]));
    OK(clFlush(queue));
    EQUAL(calls[CL_COMPLETE].calls, 0);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (int state = CL_COMPLETE; state <= CL_SUBMITTED; state++) {
        EVENTUALLY(calls[state].calls == 1);
        EQUAL(calls[state].status, state);
    }
    OK(clSetEventCallback(filled, CL_COMPLETE, note_call, &late));
    OK(clReleaseEvent(filled));
    EVENTUALLY(late.calls == 1);
}

TEST(a_callback_on_an_event_that_fails_fires_once_with_a_negative_status) {
    if (native(POCL))
        return;
    static Calls on_gate, on_command;
    cl_event gate = user_event(), filled = fill_after(zeroed_buffer(4), 1, gate);
    OK(clSetEventCallback(gate, CL_COMPLETE, note_call, &on_gate));
    OK(clSetEventCallback(filled, CL_COMPLETE, note_call, &on_command));
    OK(clFlush(queue));
    OK(clSetUserEventStatus(gate, -77));
    EVENTUALLY(on_gate.calls && on_command.calls);
    clFinish(queue);
    CHECK(on_gate.calls == 1 && on_gate.status == -77);
    CHECK(on_command.calls == 1 && on_command.status < 0);
}

TEST(a_failed_event_fails_its_dependant_and_the_queue_goes_on) {
    if (native(POCL))
        return;
    cl_mem skipped = zeroed_buffer(4), later = zeroed_buffer(4);
    cl_event gate = user_event(), dependant = fill_after(skipped, 1, gate), next = fill_after(later, 3, NULL);
    OK(clSetUserEventStatus(gate, -1));
    FAILS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &dependant));
    if (!native(INTEL))
        CHECK(status_of(dependant) < 0);
    OK(clWaitForEvents(1, &next));
    EQUAL(first_int(later), 3);
    EQUAL(first_int(skipped), 0);
}

TEST(a_failure_passes_down_a_chain_of_wait_lists) {
    /* PoCL hangs, and Intel's runtime runs the second link. */
    if (!proxied)
        return;
    cl_mem skipped = zeroed_buffer(4);
    cl_event gate = user_event(), first = fill_after(skipped, 1, gate),
             second = fill_after(skipped, 2, first);
    OK(clSetUserEventStatus(gate, -1));
    FAILS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &second));
    FAILS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
          clEnqueueReadBuffer(queue, skipped, CL_TRUE, 0, 4, &(int){0}, 1, &first, NULL));
    EQUAL(first_int(skipped), 0);
}

static void CL_CALLBACK open_gate(cl_event event UNUSED, cl_int status UNUSED, void *gate) {
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

TEST(a_callback_may_set_the_user_event_that_finish_waits_for) {
    cl_mem buffer = zeroed_buffer(4);
    for (int round = 1; round <= 50; round++) {
        cl_event gate = user_event(), first = fill_after(buffer, -1, NULL);
        fill_after(buffer, round, gate);
        OK(clSetEventCallback(first, CL_COMPLETE, open_gate, gate));
        OK(clFinish(queue));
        EQUAL(first_int(buffer), round);
    }
}

static void check_times(cl_event event) {
    cl_ulong previous = 1;
    for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++) {
        cl_ulong time = INFO(cl_ulong, clGetEventProfilingInfo, event, name);
        CHECK(previous <= time);
        previous = time;
    }
}

TEST(profiling_times_are_there_and_in_order_straight_after_a_wait) {
    queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_mem buffer = zeroed_buffer(4096);
    cl_kernel kernel = adder(buffer, 1);
    int host[1024];
    for (int round = 0; round < 20; round++) {
        cl_event events[4];
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(1024), NULL, 0, NULL, &events[0]));
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4096, host, 0, NULL, &events[1]));
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4096, host, 0, NULL, &events[2]));
        events[3] = fill_after(buffer, 0, NULL);
        OK(clWaitForEvents(4, events));
        for (int i = 0; i < 4; i++)
            check_times(events[i]);
    }
}

TEST(profiling_needs_a_finished_command_of_a_profiling_queue) {
    cl_event gate = user_event(), unprofiled = fill_after(zeroed_buffer(4), 1, NULL);
    OK(clFinish(queue));
    queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_event events[] = {gate, unprofiled, fill_after(zeroed_buffer(4), 1, gate)};
    for (size_t i = 0; i < COUNT(events); i++)
        FAILS(CL_PROFILING_INFO_NOT_AVAILABLE,
              clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, 8, &(cl_ulong){0}, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
}

TEST(wait_lists_and_user_events_are_checked) {
    cl_mem buffer = zeroed_buffer(8);
    cl_event gate = user_event();
    FAILS(CL_INVALID_EVENT_WAIT_LIST, clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 4, 1, NULL, NULL));
    FAILS(CL_INVALID_EVENT_WAIT_LIST, clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 4, 0, &gate, NULL));
    FAILS(CL_INVALID_VALUE, clSetEventCallback(gate, CL_COMPLETE, NULL, NULL));
    FAILS(CL_INVALID_VALUE, clSetUserEventStatus(gate, CL_RUNNING));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    FAILS(CL_INVALID_OPERATION, clSetUserEventStatus(gate, CL_COMPLETE));
    FAILS(CL_INVALID_EVENT, clSetUserEventStatus(fill_after(buffer, 1, NULL), CL_COMPLETE));
    OK(clFinish(queue));
}
