#include "test.h"

static void *map(cl_mem buffer, cl_map_flags flags, size_t offset, size_t size) {
    return CREATE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, flags, offset, size, NO_EVENTS);
}

static void unmap(cl_mem buffer, void *pointer) {
    OK(clEnqueueUnmapMemObject(queue, buffer, pointer, NO_EVENTS));
}

TEST(a_map_of_a_host_pointer_buffer_is_that_memory_with_current_data) {
    int *host = calloc(1024, 4);
    cl_mem buffer = CREATE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4096, host);
    launch(adder(buffer, 6), 1024);
    int *mapped = map(buffer, CL_MAP_READ, 400, 80);
    EQUAL(mapped, host + 100);
    EQUAL(host[100] + host[119], 12);
    unmap(buffer, mapped);
    EQUAL(map(sub_buffer(buffer, 1024, 512), CL_MAP_READ, 8, 4), host + 258);
    EQUAL(host[258], 6);
}

TEST(an_unmap_writes_back_only_the_mapped_range) {
    cl_map_flags modes[] = {CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
    for (size_t i = 0; i < COUNT(modes); i++) {
        uint8_t *expected = noise(8192, i);
        cl_mem buffer = buffer_of(expected, 8192);
        uint8_t *mapped = map(buffer, modes[i], 1001, 5000);
        /* Only an invalidating map lets the bytes that the program leaves alone be lost. */
        size_t changed = modes[i] == CL_MAP_WRITE_INVALIDATE_REGION ? 5000 : 10;
        memset(mapped, 0xee, changed);
        memset(expected + 1001, 0xee, changed);
        unmap(buffer, mapped);
        SAME_BYTES(contents(buffer), expected, 8192);
    }
}

TEST(a_non_blocking_map_has_its_data_when_its_event_completes) {
    cl_mem buffer = zeroed_buffer(4);
    cl_event gate = user_event(), done;
    OK(clEnqueueFillBuffer(queue, buffer, &(int){8}, 4, 0, 4, 1, &gate, NULL));
    int *mapped = CREATE(clEnqueueMapBuffer, queue, buffer, CL_FALSE, CL_MAP_READ, 0, 4, 0, NULL, &done);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &done));
    EQUAL(*mapped, 8);
}

TEST(an_unmap_queued_behind_a_pending_map_keeps_the_data) {
    uint8_t *data = noise(4096, 1);
    cl_mem buffer = buffer_of(data, 4096);
    unmap(buffer, CREATE(clEnqueueMapBuffer, queue, buffer, CL_FALSE, CL_MAP_WRITE, 0, 4096, NO_EVENTS));
    SAME_BYTES(contents(buffer), data, 4096);
}

TEST(overlapping_maps_are_counted_and_unmapped_one_by_one) {
    uint8_t *data = noise(4096, 1);
    cl_mem buffer = buffer_of(data, 4096);
    void *whole = map(buffer, CL_MAP_READ, 0, 4096), *part = map(buffer, CL_MAP_READ, 100, 100);
    EQUAL(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 2);
    unmap(buffer, whole);
    OK(clFinish(queue));
    SAME_BYTES(part, data + 100, 100);
    FAILS(CL_INVALID_VALUE, clEnqueueUnmapMemObject(queue, buffer, data, NO_EVENTS));
    unmap(buffer, part);
    OK(clFinish(queue));
    EQUAL(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 0);
}

TEST(mapped_memory_outlives_its_buffer_until_the_unmap_has_run) {
    enum { SIZE = 2 << 20 };
    cl_mem source = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, SIZE, noise(SIZE, 1));
    for (int round = 0; round < 20; round++) {
        cl_mem staging = CREATE(clCreateBuffer, context, CL_MEM_ALLOC_HOST_PTR, SIZE, NULL);
        void *mapped = CREATE(clEnqueueMapBuffer, queue, staging, CL_TRUE, CL_MAP_READ, 0, SIZE, NO_EVENTS);
        OK(clEnqueueReadBuffer(queue, source, CL_FALSE, 0, 65536, mapped, NO_EVENTS));
        OK(clEnqueueUnmapMemObject(queue, staging, mapped, NO_EVENTS));
        OK(clReleaseMemObject(staging));
        OK(clFinish(queue));
    }
}

TEST_ON(INTEL, a_map_does_not_wait_for_unrelated_commands_of_an_out_of_order_queue) {
    cl_command_queue loose = CREATE(clCreateCommandQueue, context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem gated = CREATE(clCreateBuffer, context, 0, 64, NULL), other = CREATE(clCreateBuffer, context, 0, 64, NULL);
    cl_event gate = CREATE(clCreateUserEvent, context);
    OK(clEnqueueFillBuffer(loose, gated, "x", 1, 0, 64, 1, &gate, NULL));
    CREATE(clEnqueueMapBuffer, loose, other, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, 64, NO_EVENTS);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(loose));
}
