/* When a transfer may look at the program's memory. */
#include "test.h"
#include <sys/mman.h>
#include <sys/resource.h>

TEST(a_write_carries_what_an_earlier_read_brought) {
    for (size_t size = 16; size <= 16 << 20; size *= 32) {
        uint8_t *data = noise(size, 1), *host = noise(size, 2);
        cl_mem source = buffer_of(data, size), target = zeroed_buffer(size);
        OK(clEnqueueReadBuffer(queue, source, CL_FALSE, 0, size, host, NO_EVENTS));
        OK(clEnqueueWriteBuffer(queue, target, CL_FALSE, 0, size, host, NO_EVENTS));
        SAME_BYTES(contents(target), data, size);
    }
}

TEST(a_write_carries_what_a_read_on_another_queue_brought) {
    uint8_t *data = noise(4096, 1), *host = noise(4096, 2);
    cl_mem target = zeroed_buffer(100);
    cl_command_queue other = new_queue(0);
    cl_event read;
    OK(clEnqueueReadBuffer(other, buffer_of(data, 4096), CL_FALSE, 0, 4096, host, 0, NULL, &read));
    OK(clFlush(other));
    OK(clEnqueueWriteBuffer(queue, target, CL_FALSE, 0, 100, host + 3000, 1, &read, NULL));
    SAME_BYTES(contents(target), data + 3000, 100);
}

TEST(a_write_behind_a_user_event_carries_what_was_stored_before_the_event_was_set) {
    cl_mem direct = zeroed_buffer(4), behind = zeroed_buffer(4), elsewhere = zeroed_buffer(4);
    cl_command_queue other = new_queue(0);
    cl_event gate = user_event(), first;
    int host = 1;
    OK(clEnqueueWriteBuffer(queue, direct, CL_FALSE, 0, 4, &host, 1, &gate, &first));
    OK(clEnqueueWriteBuffer(queue, behind, CL_FALSE, 0, 4, &host, NO_EVENTS));
    OK(clFlush(queue));
    OK(clEnqueueWriteBuffer(other, elsewhere, CL_FALSE, 0, 4, &host, 1, &first, NULL));
    host = 2;
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(other));
    EQUAL(first_int(direct), 2);
    EQUAL(first_int(behind), 2);
    EQUAL(first_int(elsewhere), 2);
}

TEST(a_blocking_write_is_done_with_its_source_on_return) {
    enum { SIZE = 8 << 20 };
    uint8_t *host = noise(SIZE, 1);
    cl_mem buffer = zeroed_buffer(SIZE);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, SIZE, host, NO_EVENTS));
    memset(host, 0, SIZE);
    SAME_BYTES(contents(buffer), noise(SIZE, 1), SIZE);
}

ROLE(move_over_four_gibibytes) {
    open_device();
    const size_t size = (4ul << 30) + (1 << 20), stride = (size - 8) / 8 / 100;
    if (INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE) < size)
        return FAIL("this test needs a device that can allocate over 4 GiB, and so a machine with 16 GiB");
    /* Pages that are only read cost nothing, so any growth is a copy of the source. */
    uint64_t *host =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (size_t i = 0; i <= 100; i++)
        host[i * stride] = i + 1;
    cl_mem buffer = CREATE(clCreateBuffer, context, 0, size, NULL);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, host, NO_EVENTS));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (proxied)
        CHECK(usage.ru_maxrss < 1 << 20);

    uint64_t last = 0;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 100 * stride * 8, 8, &last, NO_EVENTS));
    EQUAL(last, 101);
    for (size_t i = 0; i <= 100; i++)
        host[i * stride] = 0;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, host, NO_EVENTS));
    for (size_t i = 0; i <= 100; i++)
        EQUAL(host[i * stride], i + 1);
    getrusage(RUSAGE_SELF, &usage);
    if (proxied)
        CHECK(usage.ru_maxrss < 5 << 20);
}
