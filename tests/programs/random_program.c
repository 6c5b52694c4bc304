/* Seeded random programs. Each step also acts on a model in plain memory, which the real memory must match.
 */
#include "random_schedule.h"

enum { SIZE = 6 << 20, BUFFERS = 3, ARRAYS = 2, STEPS = 80, SUB_BUFFER_ALIGNMENT = 128 };

static struct {
    cl_mem buffer;
    uint8_t *host, *model;
} buffers[BUFFERS], arrays[ARRAYS];

/* A range of a buffer, perhaps by way of a sub-buffer, or of a host array. */
typedef struct {
    Range range;
    cl_mem buffer;
    size_t offset;
    uint8_t *host;
} Place;

static const Range NOTHING;
static cl_kernel mix;
/* What must stay until the commands that use it are done. */
static void *scratch[STEPS];
static cl_mem sub_buffers[2 * STEPS];
static size_t scratch_count, sub_buffer_count;

/* Spread evenly over the orders of magnitude, from one byte to a few MiB. */
static size_t some_size(void) {
    return 1 + below((size_t)2 << below(22));
}

/* Mostly near the start, so that small ranges overlap too. */
static size_t some_offset(size_t size) {
    return some_size() % (SIZE - size + 1);
}

static Place in_buffer(size_t size) {
    size_t index = below(BUFFERS), offset = some_offset(size);
    Place place = {{buffers[index].model + offset, size}, buffers[index].buffer, offset, NULL};
    if (one_in(3)) {
        place.offset = offset % SUB_BUFFER_ALIGNMENT;
        place.buffer = sub_buffer(place.buffer, offset - place.offset, place.offset + size);
        sub_buffers[sub_buffer_count++] = place.buffer;
    }
    return place;
}

static Place in_array(size_t size) {
    size_t index = below(ARRAYS), offset = some_offset(size);
    return (Place){{arrays[index].model + offset, size}, .host = arrays[index].host + offset};
}

static void read_step(size_t size) {
    Place from = in_buffer(size), to = in_array(size);
    bool blocking = one_in(6);
    schedule(from.range, to.range, blocking);
    OK(clEnqueueReadBuffer(next.queue, from.buffer, blocking, from.offset, size, to.host, SCHEDULED));
    memcpy(to.range.model, from.range.model, size);
    if (blocking)
        SAME_BYTES(to.host, to.range.model, size);
}

static void write_step(size_t size) {
    Place from = in_array(size), to = in_buffer(size);
    bool blocking = one_in(6);
    schedule(from.range, to.range, blocking);
    /* Intel's runtime copies a blocking write's source at once, even while a read is still to fill it. */
    if (blocking && native(INTEL))
        finish_queues();
    OK(clEnqueueWriteBuffer(next.queue, to.buffer, blocking, to.offset, size, from.host, SCHEDULED));
    memcpy(to.range.model, from.range.model, size);
}

static void late_filled_write_step(size_t size) {
    Place to = in_buffer(size);
    schedule(NOTHING, to.range, false);
    Gate *gate = add_gate();
    gate->late_target = scratch[scratch_count++] = calloc(size, 1);
    gate->late_bytes = noise(size, below(1000));
    gate->late_size = size;
    OK(clEnqueueWriteBuffer(next.queue, to.buffer, CL_FALSE, to.offset, size, gate->late_target, SCHEDULED));
    memcpy(to.range.model, gate->late_bytes, size);
}

static void copy_step(size_t size) {
    Place from = in_buffer(size), to = in_buffer(size);
    if (overlap(from.range, to.range)) {
        /* Intel's runtime misses some overlaps between a buffer and its sub-buffers. */
        if (from.buffer == to.buffer)
            FAILS(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queues[0], from.buffer, to.buffer, from.offset,
                                                           to.offset, size, NO_EVENTS));
        return;
    }
    schedule(from.range, to.range, false);
    OK(clEnqueueCopyBuffer(next.queue, from.buffer, to.buffer, from.offset, to.offset, size, SCHEDULED));
    memcpy(to.range.model, from.range.model, size);
}

static void fill_step(size_t size) {
    Place to = in_buffer(size);
    uint8_t byte = below(256);
    schedule(NOTHING, to.range, false);
    OK(clEnqueueFillBuffer(next.queue, to.buffer, &byte, 1, to.offset, size, SCHEDULED));
    memset(to.range.model, byte, size);
}

static void launch_step(size_t size) {
    Place place = in_buffer(size);
    cl_uchar salt = below(256);
    SET_ARG(mix, 0, place.buffer);
    SET_ARG(mix, 1, (cl_ulong)place.offset);
    SET_ARG(mix, 2, (cl_ulong)size);
    SET_ARG(mix, 3, salt);
    schedule(NOTHING, place.range, false);
    /* One shape of launch, since PoCL compiles the kernel again for each. */
    OK(clEnqueueNDRangeKernel(next.queue, mix, 1, NULL, SIZES(4), SIZES(1), SCHEDULED));
    for (size_t i = 0; i < size; i++)
        place.range.model[i] = place.range.model[i] * 3 + salt;
}

static void map_step(size_t size) {
    Place place = in_buffer(size);
    cl_map_flags flags = one_in(2) ? CL_MAP_READ : CL_MAP_READ | CL_MAP_WRITE;
    schedule(NOTHING, place.range, true);
    uint8_t *mapped =
        CREATE(clEnqueueMapBuffer, next.queue, place.buffer, CL_TRUE, flags, place.offset, size, SCHEDULED);
    SAME_BYTES(mapped, place.range.model, size);
    for (size_t i = 0; flags & CL_MAP_WRITE && i < size; i += 7)
        mapped[i] = ++place.range.model[i];
    schedule(NOTHING, place.range, false);
    OK(clEnqueueUnmapMemObject(next.queue, place.buffer, mapped, SCHEDULED));
}

static void open_gate_step(size_t size UNUSED) {
    if (gate_count)
        open_one_gate();
}

static void (*const STEP_KINDS[])(size_t) = {
    read_step, read_step,   write_step, write_step, late_filled_write_step,
    copy_step, launch_step, fill_step,  map_step,   open_gate_step};

static void compare_with_model(void) {
    for (int i = 0; i < BUFFERS; i++) {
        uint8_t *bytes = contents(buffers[i].buffer);
        SAME_BYTES(bytes, buffers[i].model, SIZE);
        printf("%lx ", checksum(bytes, SIZE));
        free(bytes);
    }
    for (int i = 0; i < ARRAYS; i++)
        SAME_BYTES(arrays[i].host, arrays[i].model, SIZE);
}

static void set_up(void) {
    open_device();
    mix = kernel_of(
        "kernel void k(global uchar *data, ulong offset, ulong size, uchar salt) {"
        "    ulong part = get_global_id(0), end = offset + size * (part + 1) / 4;"
        "    for (ulong i = offset + size * part / 4; i < end; i++) data[i] = data[i] * 3 + salt; }");
    for (int i = 0; i < QUEUES; i++)
        queues[i] = new_queue(i == OUT_OF_ORDER_QUEUE ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
    cl_mem_flags flags[BUFFERS] = {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR,
                                   CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR};
    for (int i = 0; i < BUFFERS; i++) {
        buffers[i].buffer = CREATE(clCreateBuffer, context, flags[i], SIZE, noise(SIZE, i));
        buffers[i].model = noise(SIZE, i);
    }
    for (int i = 0; i < ARRAYS; i++) {
        arrays[i].host = noise(SIZE, BUFFERS + i);
        arrays[i].model = noise(SIZE, BUFFERS + i);
    }
}

/* Its arguments are the first seed and the number of seeds. */
ROLE(run_seeds) {
    set_up();
    for (int seed = atoi(arguments[0]), end = seed + atoi(arguments[1]); seed < end && !failures; seed++) {
        fprintf(stderr, "seed %d\n", seed);
        random_state = seed;
        for (int step = 0; step < STEPS; step++) {
            size_t size = some_size();
            STEP_KINDS[below(COUNT(STEP_KINDS))](size);
        }
        drain();
        compare_with_model();
        putchar('\n');
        while (scratch_count)
            free(scratch[--scratch_count]);
        while (sub_buffer_count)
            OK(clReleaseMemObject(sub_buffers[--sub_buffer_count]));
    }
}
