#include "test.h"

/* Where a box lies in linear memory. */
typedef struct {
    size_t origin[3], row_pitch, slice_pitch;
} Layout;

enum { SIZE = 8192 };
static const size_t REGION[] = {13, 5, 3};
static const Layout IN_BUFFER = {{3, 2, 1}, 40, 400}, IN_HOST = {{7, 1, 2}, 29, 29 * 9};

static size_t row_start(Layout layout, size_t y, size_t z) {
    return layout.origin[0] + (layout.origin[1] + y) * layout.row_pitch +
           (layout.origin[2] + z) * layout.slice_pitch;
}

/* The noise of one seed after a box of another's was copied into it. */
static uint8_t *after_copy(int from_seed, Layout from, int to_seed, Layout to) {
    uint8_t *source = noise(SIZE, from_seed), *target = noise(SIZE, to_seed);
    for (size_t z = 0; z < REGION[2]; z++)
        for (size_t y = 0; y < REGION[1]; y++)
            memcpy(target + row_start(to, y, z), source + row_start(from, y, z), REGION[0]);
    return target;
}

#define GEOMETRY(a, b) a.origin, b.origin, REGION, a.row_pitch, a.slice_pitch, b.row_pitch, b.slice_pitch

TEST(a_read_leaves_the_hosts_gaps_untouched) {
    uint8_t *host = noise(SIZE, 2);
    cl_mem buffer = buffer_of(noise(SIZE, 1), SIZE);
    OK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, GEOMETRY(IN_BUFFER, IN_HOST), host, NO_EVENTS));
    SAME_BYTES(host, after_copy(1, IN_BUFFER, 2, IN_HOST), SIZE);
}

TEST(a_write_leaves_the_buffers_gaps_untouched) {
    cl_mem buffer = buffer_of(noise(SIZE, 1), SIZE);
    OK(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, GEOMETRY(IN_BUFFER, IN_HOST), noise(SIZE, 2),
                                NO_EVENTS));
    SAME_BYTES(contents(buffer), after_copy(2, IN_HOST, 1, IN_BUFFER), SIZE);
}

TEST(a_copy_leaves_the_targets_gaps_untouched) {
    cl_mem source = buffer_of(noise(SIZE, 1), SIZE), target = buffer_of(noise(SIZE, 2), SIZE);
    OK(clEnqueueCopyBufferRect(queue, source, target, GEOMETRY(IN_BUFFER, IN_HOST), NO_EVENTS));
    SAME_BYTES(contents(target), after_copy(1, IN_BUFFER, 2, IN_HOST), SIZE);
}

TEST(a_box_of_many_megabytes_with_default_pitches_arrives_whole) {
    size_t region[] = {3001, 701, 11}, size = 3001 * 701 * 11, zero[3] = {0};
    uint8_t *data = noise(size, 1), *seen = calloc(size, 1);
    cl_mem buffer = zeroed_buffer(3072 * 704 * 11);
    OK(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, zero, zero, region, 3072, 3072 * 704, 0, 0, data,
                                NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, zero, zero, region, 3072, 3072 * 704, 0, 0, seen,
                               NO_EVENTS));
    SAME_BYTES(seen, data, size);
}

TEST(impossible_boxes_are_refused) {
    cl_mem buffer = zeroed_buffer(256);
    size_t zero[3] = {0};
    char host[1024];
#define READ(region, row_pitch)                                                                              \
    clEnqueueReadBufferRect(queue, buffer, CL_TRUE, zero, zero, region, row_pitch, 0, 0, 0, host, NO_EVENTS)
    FAILS(CL_INVALID_VALUE, READ(SIZES(16, 0, 1), 0));
    FAILS(CL_INVALID_VALUE, READ(SIZES(16, 2, 1), 8));
    if (!native(INTEL))
        FAILS(CL_INVALID_VALUE, READ(SIZES(16, 17, 1), 0));
    FAILS(CL_MEM_COPY_OVERLAP, clEnqueueCopyBufferRect(queue, buffer, buffer, zero, SIZES(4, 1, 0),
                                                       SIZES(8, 4, 1), 16, 0, 16, 0, NO_EVENTS));
    /* These rows interleave, and share no byte. */
    OK(clEnqueueCopyBufferRect(queue, buffer, buffer, zero, SIZES(8, 0, 0), SIZES(8, 4, 1), 16, 0, 16, 0,
                               NO_EVENTS));
    OK(clFinish(queue));
}
