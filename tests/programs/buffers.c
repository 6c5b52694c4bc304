#include "test.h"

TEST(transfers_of_every_size_arrive_whole) {
    size_t sizes[] = {1, 3, 4096, 65537, (1 << 20) - 1, (4 << 20) + 1, (70 << 20) + 5};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t size = sizes[i];
        uint8_t *expected = noise(size + 9, 1), *patch = noise(size, 2);
        cl_mem buffer = buffer_of(expected, size + 9);
        OK(clEnqueueWriteBuffer(queue, buffer, i % 2, 7, size, patch, NO_EVENTS));
        memcpy(expected + 7, patch, size);
        SAME_BYTES(contents(buffer), expected, size + 9);
    }
}

TEST(every_combination_of_flags_holds_data_and_reads_back) {
    cl_mem_flags device_access[] = {CL_MEM_READ_WRITE, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
    cl_mem_flags host_access[] = {0, CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_NO_ACCESS};
    cl_mem_flags sources[] = {CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR,
                              CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR};
    for (int i = 0; i < 3 * 4 * 3; i++) {
        cl_mem_flags flags = device_access[i % 3] | host_access[i / 3 % 4] | sources[i / 12];
        uint8_t *data = noise(256, i);
        cl_mem buffer = CREATE(clCreateBuffer, context, flags, 256, data), copy = zeroed_buffer(256);
        if (flags & CL_MEM_COPY_HOST_PTR)
            memset(data, 0, 256);
        EQUAL(INFO(cl_mem_flags, clGetMemObjectInfo, buffer, CL_MEM_FLAGS), flags);
        EQUAL(INFO(void *, clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR),
              flags & CL_MEM_USE_HOST_PTR ? data : NULL);
        OK(clEnqueueCopyBuffer(queue, buffer, copy, 0, 0, 256, NO_EVENTS));
        SAME_BYTES(contents(copy), noise(256, i), 256);

        bool readable = !(flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS));
        bool writable = !(flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS));
        int word = 0;
        EQUAL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &word, NO_EVENTS),
              readable ? 0 : CL_INVALID_OPERATION);
        EQUAL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &word, NO_EVENTS),
              writable ? 0 : CL_INVALID_OPERATION);
    }
}

TEST(a_buffer_describes_itself) {
    cl_mem_properties none[] = {0};
    cl_mem buffer = CREATE(clCreateBufferWithProperties, context, none, CL_MEM_ALLOC_HOST_PTR, 100, NULL);
    EQUAL(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_TYPE), CL_MEM_OBJECT_BUFFER);
    EQUAL(INFO(size_t, clGetMemObjectInfo, buffer, CL_MEM_SIZE), 100);
    EQUAL(INFO(size_t, clGetMemObjectInfo, buffer, CL_MEM_OFFSET), 0);
    EQUAL(INFO(cl_context, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT), context);
    EQUAL(INFO(cl_mem, clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT), NULL);
    EQUAL(INFO(cl_bool, clGetMemObjectInfo, buffer, CL_MEM_USES_SVM_POINTER), CL_FALSE);
    INFO_IS_ARRAY(none, clGetMemObjectInfo, buffer, CL_MEM_PROPERTIES);
}

TEST(creation_checks_flags_size_and_host_pointer) {
    char host[16];
    cl_ulong limit = INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, limit + 1, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 16, NULL);
    REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 16,
            NULL);
    REFUSED(CL_INVALID_VALUE, clCreateBuffer, context, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 16, host);
    REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 16, NULL);
    REFUSED(CL_INVALID_HOST_PTR, clCreateBuffer, context, 0, 16, host);
}

TEST(transfers_check_their_ranges) {
    cl_mem buffer = zeroed_buffer(256), other = zeroed_buffer(256);
    char host[256] = {0};
    FAILS(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, buffer, CL_FALSE, 1, 256, host, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 256, NULL, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 256, 1, host, NO_EVENTS));
    if (!native(INTEL))
        FAILS(CL_INVALID_VALUE, clEnqueueWriteBuffer(queue, buffer, CL_FALSE, SIZE_MAX, 2, host, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, clEnqueueCopyBuffer(queue, buffer, other, 0, 200, 57, NO_EVENTS));
    FAILS(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, buffer, buffer, 0, 63, 64, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, host, 3, 0, 6, NO_EVENTS));
    FAILS(CL_INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, host, 4, 2, 8, NO_EVENTS));
    REFUSED(CL_INVALID_VALUE, clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 128, 129, NO_EVENTS);
    SAME_BYTES(contents(buffer), host, 256);
}

TEST(a_fill_repeats_a_pattern_that_the_caller_may_then_reuse) {
    for (size_t size = 1; size <= 128; size *= 2) {
        uint8_t *expected = noise(1024, 1), *pattern = noise(size, 2);
        cl_mem buffer = buffer_of(expected, 1024);
        for (size_t at = 128; at < 640; at += size)
            memcpy(expected + at, pattern, size);
        OK(clEnqueueFillBuffer(queue, buffer, pattern, size, 128, 512, NO_EVENTS));
        memset(pattern, 0, size);
        SAME_BYTES(contents(buffer), expected, 1024);
    }
}

TEST(a_sub_buffer_is_a_window_on_its_parent) {
    int *host = calloc(1024, 4);
    cl_mem parent = CREATE(clCreateBuffer, context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, 4096, host);
    cl_mem window = sub_buffer(parent, 1024, 8);
    EQUAL(INFO(cl_mem, clGetMemObjectInfo, window, CL_MEM_ASSOCIATED_MEMOBJECT), parent);
    EQUAL(INFO(size_t, clGetMemObjectInfo, window, CL_MEM_OFFSET), 1024);
    if (!native(INTEL))
        EQUAL(INFO(void *, clGetMemObjectInfo, window, CL_MEM_HOST_PTR), host + 256);
    EQUAL(INFO(cl_mem_flags, clGetMemObjectInfo, window, CL_MEM_FLAGS),
          CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR);

    OK(clEnqueueWriteBuffer(queue, parent, CL_TRUE, 1028, 4, &(int){10}, NO_EVENTS));
    launch(adder(window, 3), 2);
    SAME_BYTES((int *)contents(parent) + 255, ((int[]){0, 3, 13, 0}), 16);
    OK(clReleaseMemObject(parent));
    EQUAL(first_int(window), 3);
}

TEST(a_sub_buffer_must_fit_its_parent) {
    cl_mem parent = CREATE(clCreateBuffer, context, CL_MEM_READ_ONLY, 4096, NULL);
    const cl_uint region = CL_BUFFER_CREATE_TYPE_REGION;
    REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, parent, 0, region, SIZES(1024, 4096));
    REFUSED(CL_INVALID_BUFFER_SIZE, clCreateSubBuffer, parent, 0, region, SIZES(0, 0));
    REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, parent, 0, region, SIZES(1, 16));
    REFUSED(CL_INVALID_VALUE, clCreateSubBuffer, parent, CL_MEM_WRITE_ONLY, region, SIZES(0, 16));
    REFUSED(CL_INVALID_MEM_OBJECT, clCreateSubBuffer, sub_buffer(parent, 0, 64), 0, region, SIZES(0, 16));
}
