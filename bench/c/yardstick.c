/* Times the operations that remoting makes slow.
 *
 *     yardstick SECONDS_PER_FIGURE GROUP...
 *
 * The groups are latency, 1MiB, 256MiB, and random and sparse, which move 32 MiB.
 */
#include "device.h"

static double budget;
static cl_mem bulk;
static uint64_t *sent, *received;
static size_t bulk_size;

static void launch_finish(void) {
    launch(counter, 1, NULL);
    OK(clFinish(queue));
}

static void launch_profiled(void) {
    cl_event event;
    cl_ulong start, end;
    launch(counter, 1, &event);
    OK(clWaitForEvents(1, &event));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    OK(clReleaseEvent(event));
    if (end < start)
        FAIL("a kernel ended before it started");
}

/* What an array library does for one expression: allocate, upload, run, download, free. */
static void temporary(void) {
    cl_uint input = 41, output = 0;
    cl_mem scratch = new_buffer(4096);
    OK(clEnqueueWriteBuffer(queue, scratch, CL_FALSE, 0, sizeof input, &input, NO_EVENTS));
    launch(scratch, 1, NULL);
    OK(clEnqueueReadBuffer(queue, scratch, CL_TRUE, 0, sizeof output, &output, NO_EVENTS));
    OK(clReleaseMemObject(scratch));
    if (output != 42)
        FAIL("the temporary gave %u", output);
}

static void write_bulk(void) {
    sent[bulk_size / sizeof *sent / 2]++;
    OK(clEnqueueWriteBuffer(queue, bulk, CL_TRUE, 0, bulk_size, sent, NO_EVENTS));
    OK(clFinish(queue));
}

/* The kernel dirties the buffer first, so that a cached copy cannot answer. */
static void read_bulk(void) {
    launch(bulk, 1, NULL);
    sent[0]++;
    OK(clEnqueueReadBuffer(queue, bulk, CL_TRUE, 0, bulk_size, received, NO_EVENTS));
}

static void report_latency(const char *name, void (*step)(void), int operations) {
    printf("%s %.3f us\n", name, median_seconds(step, budget) * 1e6 / operations);
}

static void report_latencies(void) {
    report_latency("launch_finish", launch_finish, 1);
    report_latency("launch_read", launch_read, 1);
    report_latency("launch_pipelined", launch_thousand, 1000);
    report_latency("temporary", temporary, 1);

    cl_command_queue plain = queue;
    queue = CREATE(clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
    report_latency("launch_profiled", launch_profiled, 1);
    read_counter();
    OK(clReleaseCommandQueue(queue));
    queue = plain;
}

/* One word in `spacing` is random, and the others are zero. */
static void report_bandwidth(const char *label, size_t size, size_t spacing) {
    bulk_size = size;
    bulk = new_buffer(size);
    sent = allocate(size);
    received = allocate(size);
    for (size_t i = spacing; i < size / sizeof *sent; i += spacing)
        sent[i] = random_word(i);
    printf("transfer_%s_write %.5f GB/s\n", label, size / median_seconds(write_bulk, budget) / 1e9);
    printf("transfer_%s_read %.5f GB/s\n", label, size / median_seconds(read_bulk, budget) / 1e9);
    if (memcmp(sent, received, size))
        FAIL("%s: the data differs", label);
    OK(clReleaseMemObject(bulk));
    free(sent);
    free(received);
}

int main(int argc, char **argv) {
    if (argc < 3)
        FAIL("usage: yardstick SECONDS_PER_FIGURE GROUP...");
    budget = atof(argv[1]);
    open_device();
    open_counter(build(ADD_SOURCE));
    for (char **group = argv + 2; *group; group++) {
        if (!strcmp(*group, "latency"))
            report_latencies();
        else if (!strcmp(*group, "1MiB"))
            report_bandwidth(*group, 1 << 20, 1);
        else if (!strcmp(*group, "256MiB"))
            report_bandwidth(*group, 256 << 20, 1);
        else if (!strcmp(*group, "random"))
            report_bandwidth(*group, 32 << 20, 1);
        else if (!strcmp(*group, "sparse"))
            report_bandwidth(*group, 32 << 20, 64);
        else
            FAIL("no group is named %s", *group);
    }
    return 0;
}
