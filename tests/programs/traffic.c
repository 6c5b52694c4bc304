/* Workloads whose round trips and bytes tests/e2e/traffic.rs counts. Each takes a count or a size. */
#include "test.h"

static size_t amount;
static cl_mem counter;
static cl_kernel add_one;

static void start(void) {
    open_device();
    amount = strtoul(arguments[0], NULL, 10);
}

static void start_counter(void) {
    start();
    counter = zeroed_buffer(sizeof(int));
    add_one = adder(counter, 1);
}

ROLE(launch_and_finish) {
    start_counter();
    for (size_t i = 0; i < amount; i++) {
        launch(add_one, 1);
        OK(clFinish(queue));
    }
    EQUAL(first_int(counter), amount);
}

ROLE(launch_and_read) {
    start_counter();
    for (size_t i = 0; i < amount; i++) {
        launch(add_one, 1);
        EQUAL(first_int(counter), i + 1);
    }
}

ROLE(launch_wait_and_read_profile) {
    start_counter();
    queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    for (size_t i = 0; i < amount; i++) {
        cl_event event;
        OK(clEnqueueNDRangeKernel(queue, add_one, 1, NULL, SIZES(1), NULL, 0, NULL, &event));
        OK(clWaitForEvents(1, &event));
        cl_ulong began = INFO(cl_ulong, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START);
        CHECK(began <= INFO(cl_ulong, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END));
        OK(clReleaseEvent(event));
    }
    EQUAL(first_int(counter), amount);
}

ROLE(use_a_temporary_buffer) {
    start_counter();
    for (size_t i = 0; i < amount; i++) {
        int input = i, output = 0;
        cl_mem scratch = CREATE(clCreateBuffer, context, CL_MEM_READ_WRITE, 4096, NULL);
        OK(clEnqueueWriteBuffer(queue, scratch, CL_FALSE, 0, sizeof input, &input, NO_EVENTS));
        SET_ARG(add_one, 0, scratch);
        launch(add_one, 1);
        OK(clEnqueueReadBuffer(queue, scratch, CL_TRUE, 0, sizeof output, &output, NO_EVENTS));
        OK(clReleaseMemObject(scratch));
        EQUAL(output, input + 1);
    }
}

ROLE(pipeline_launches) {
    start_counter();
    int sum = 0;
    for (int i = 0; i < (int)amount; sum += i++) {
        SET_ARG(add_one, 1, i);
        launch(add_one, 1);
    }
    EQUAL(first_int(counter), sum);
}

/* Both ends can compute the data, so it crosses the link only where a case means it to. One word in
 * `spacing` is random, and the others are zero. */
#define WORD                                                                                                 \
    ulong word(ulong i, ulong spacing) {                                                                     \
        ulong x = (i + 1) * 0x9e3779b97f4a7c15;                                                              \
        x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;                                                              \
        x = (x ^ x >> 27) * 0x94d049bb133111eb;                                                              \
        return i % spacing ? 0 : x ^ x >> 31;                                                                \
    }
#define QUOTE(...) #__VA_ARGS__
#define TEXT_OF(macro) QUOTE(macro)
static WORD;

static cl_ulong spacing;
static cl_mem data;

static void start_data(void) {
    start();
    spacing = strtoul(arguments[1], NULL, 10);
    data = CREATE(clCreateBuffer, context, CL_MEM_READ_WRITE, amount, NULL);
}

static void fill_on_host(cl_ulong *words) {
    for (size_t i = 0; i < amount / sizeof *words; i++)
        words[i] = word(i, spacing);
}

static void check_on_host(const void *actual) {
    cl_ulong *expected = malloc(amount);
    fill_on_host(expected);
    SAME_BYTES(actual, expected, amount);
}

static void fill_on_device(cl_ulong with_spacing) {
    cl_kernel kernel = kernel_of(TEXT_OF(WORD) "kernel void k(global ulong *data, ulong spacing) {"
                                               "    size_t i = get_global_id(0);"
                                               "    data[i] = word(i, spacing);"
                                               "}");
    SET_ARG(kernel, 0, data);
    SET_ARG(kernel, 1, with_spacing);
    launch(kernel, amount / sizeof(cl_ulong));
}

static void check_on_device(void) {
    cl_kernel kernel =
        kernel_of(TEXT_OF(WORD) "kernel void k(global int *wrong, global ulong *data, ulong spacing) {"
                                "    size_t i = get_global_id(0);"
                                "    if (data[i] != word(i, spacing)) atomic_inc(wrong);"
                                "}");
    cl_mem wrong = zeroed_buffer(sizeof(int));
    SET_ARG(kernel, 0, wrong);
    SET_ARG(kernel, 1, data);
    SET_ARG(kernel, 2, spacing);
    launch(kernel, amount / sizeof(cl_ulong));
    EQUAL(first_int(wrong), 0);
}

ROLE(upload) {
    start_data();
    cl_ulong *words = malloc(amount);
    fill_on_host(words);
    OK(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, amount, words, NO_EVENTS));
    check_on_device();
}

ROLE(download) {
    start_data();
    fill_on_device(spacing);
    check_on_host(contents(data));
}

ROLE(map_without_writing) {
    start_data();
    fill_on_device(spacing);
    cl_map_flags flags = CL_MAP_READ | CL_MAP_WRITE;
    void *mapped = CREATE(clEnqueueMapBuffer, queue, data, CL_TRUE, flags, 0, amount, NO_EVENTS);
    check_on_host(mapped);
    OK(clEnqueueUnmapMemObject(queue, data, mapped, NO_EVENTS));
    check_on_device();
}

ROLE(map_to_overwrite) {
    start_data();
    /* Old contents that differ from the new, and would be costly to fetch. */
    fill_on_device(spacing + 1);
    cl_map_flags flags = CL_MAP_WRITE_INVALIDATE_REGION;
    void *mapped = CREATE(clEnqueueMapBuffer, queue, data, CL_TRUE, flags, 0, amount, NO_EVENTS);
    fill_on_host(mapped);
    OK(clEnqueueUnmapMemObject(queue, data, mapped, NO_EVENTS));
    check_on_device();
}
