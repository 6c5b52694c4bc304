/* Programs that print "ready", and go on when a test has done its damage and closed their stdin. */
#include "test.h"

static void pause_for_the_test(void) {
    puts("ready");
    while (getchar() != EOF) {
    }
}

ROLE(keep_working) {
    open_device();
    cl_mem buffer = zeroed_buffer(16 << 20);
    cl_kernel kernel = adder(buffer, 1);
    launch(kernel, 1);
    OK(clFinish(queue));
    pause_for_the_test();
    launch(kernel, 1);
    EQUAL(first_int(buffer), 2);
}

ROLE(read_after_the_loss) {
    open_device();
    int word = 5;
    cl_mem buffer = buffer_of(&word, 4);
    EQUAL(first_int(buffer), 5);
    pause_for_the_test();

    for (int attempt = 0; attempt < 3; attempt++)
        CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &word, NO_EVENTS) < 0);
    OK(clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

static void CL_CALLBACK note_status(cl_event event UNUSED, cl_int status, void *noted) {
    *(atomic_int *)noted = status;
}

ROLE(wait_through_the_loss) {
    static atomic_int noted = CL_QUEUED;
    open_device();
    cl_kernel endless = kernel_of("kernel void k(volatile global int *flag) { while (!*flag) {} }");
    SET_ARG(endless, 0, zeroed_buffer(4));
    cl_event running;
    OK(clEnqueueTask(queue, endless, 0, NULL, &running));
    OK(clSetEventCallback(running, CL_COMPLETE, note_status, &noted));
    OK(clFlush(queue));
    puts("ready");

    CHECK(clFinish(queue) < 0);
    CHECK(clWaitForEvents(1, &running) < 0);
    CHECK(status_of(running) < 0);
    EVENTUALLY(noted < 0);
    OK(clReleaseEvent(running));
}

ROLE(run_a_crashing_kernel) {
    open_device();
    cl_kernel kernel = kernel_of("kernel void k(volatile global int *null) { null[get_global_id(0)] = 1; }");
    cl_mem buffer = zeroed_buffer(4);
    SET_ARG(kernel, 0, (cl_mem)NULL);
    clEnqueueTask(queue, kernel, NO_EVENTS);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &(int){0}, NO_EVENTS) < 0);
}
