#include "test.h"

static const cl_image_format RGBA8 = {CL_RGBA, CL_UNSIGNED_INT8};
static const size_t ZERO[3];

static cl_mem image_2d(cl_mem_flags flags, size_t width, size_t height, size_t pitch, void *host) {
    cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, width, height, .image_row_pitch = pitch};
    return CREATE(clCreateImage, context, flags, &RGBA8, &desc, host);
}

static void *pixels(cl_mem image, const size_t *origin, const size_t *region) {
    void *bytes =
        calloc(region[0] * region[1] * region[2], INFO(size_t, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, bytes, NO_EVENTS));
    return bytes;
}

TEST(every_type_of_image_holds_pixels_and_describes_itself) {
    struct {
        cl_image_desc desc;
        size_t region[3];
    } kinds[] = {
        {{.image_type = CL_MEM_OBJECT_IMAGE1D, .image_width = 16}, {16, 1, 1}},
        {{CL_MEM_OBJECT_IMAGE1D_ARRAY, 16, .image_array_size = 3}, {16, 3, 1}},
        {{CL_MEM_OBJECT_IMAGE2D, 16, .image_height = 5}, {16, 5, 1}},
        {{CL_MEM_OBJECT_IMAGE2D_ARRAY, 16, 5, .image_array_size = 3}, {16, 5, 3}},
        {{CL_MEM_OBJECT_IMAGE3D, 16, 5, .image_depth = 4}, {16, 5, 4}},
    };
    for (size_t i = 0; i < COUNT(kinds); i++) {
        cl_image_desc *desc = &kinds[i].desc;
        size_t *region = kinds[i].region, size = region[0] * region[1] * region[2] * 4;
        cl_mem image = CREATE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &RGBA8, desc, noise(size, 1));
        SAME_BYTES(pixels(image, ZERO, region), noise(size, 1), size);
        OK(clEnqueueWriteImage(queue, image, CL_FALSE, ZERO, region, 0, 0, noise(size, 2), NO_EVENTS));
        SAME_BYTES(pixels(image, ZERO, region), noise(size, 2), size);

        EQUAL(INFO(cl_uint, clGetMemObjectInfo, image, CL_MEM_TYPE), desc->image_type);
        EQUAL(INFO(cl_image_format, clGetImageInfo, image, CL_IMAGE_FORMAT).image_channel_order, CL_RGBA);
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_WIDTH), desc->image_width);
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_HEIGHT), desc->image_height);
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_DEPTH), desc->image_depth);
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_ARRAY_SIZE), desc->image_array_size);
        EQUAL(INFO(size_t, clGetImageInfo, image, CL_IMAGE_ROW_PITCH), 64);
        EQUAL(INFO(cl_mem, clGetImageInfo, image, CL_IMAGE_BUFFER), NULL);
    }
}

TEST(every_format_of_the_driver_is_offered_and_holds_pixels) {
    cl_image_format formats[256];
    cl_uint count = 0;
    OK(clGetSupportedImageFormats(context, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D, 256, formats, &count));
    CHECK(count > 0);
    uint8_t *data = noise(8 * 4 * 16, 1);
    for (cl_uint i = 0; i < count; i++) {
        cl_mem image = CREATE(clCreateImage2D, context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &formats[i],
                              8, 4, 0, data);
        size_t element = INFO(size_t, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
        printf("%#x %#x %zu\n", formats[i].image_channel_order, formats[i].image_channel_data_type, element);
        SAME_BYTES(pixels(image, ZERO, SIZES(8, 4, 1)), data, 8 * 4 * element);
    }
}

TEST(host_pitches_are_honoured_and_their_gaps_untouched) {
    uint8_t *data = noise(100 * 8, 1), *host = noise(200, 2), *expected = noise(200, 2);
    cl_mem image = image_2d(CL_MEM_COPY_HOST_PTR, 16, 8, 100, data);
    OK(clEnqueueReadImage(queue, image, CL_TRUE, SIZES(2, 3, 0), SIZES(5, 4, 1), 48, 0, host, NO_EVENTS));
    for (int y = 0; y < 4; y++)
        memcpy(expected + y * 48, data + (3 + y) * 100 + 2 * 4, 5 * 4);
    SAME_BYTES(host, expected, 200);

    OK(clEnqueueWriteImage(queue, image, CL_TRUE, ZERO, SIZES(5, 4, 1), 48, 0, host, NO_EVENTS));
    SAME_BYTES(pixels(image, SIZES(0, 3, 0), SIZES(5, 1, 1)), host + 3 * 48, 5 * 4);
}

TEST(pixels_pass_through_fills_and_every_kind_of_copy) {
    cl_mem first = image_2d(0, 8, 8, 0, NULL), second = image_2d(0, 8, 8, 0, NULL), out = zeroed_buffer(16);
    OK(clEnqueueFillImage(queue, first, (cl_uint[]){1, 2, 3, 4}, ZERO, SIZES(8, 8, 1), NO_EVENTS));
    OK(clEnqueueCopyBufferToImage(queue, buffer_of("....abcd", 8), first, 4, SIZES(3, 2, 0), SIZES(1, 1, 1),
                                  NO_EVENTS));
    OK(clEnqueueCopyImage(queue, first, second, SIZES(2, 2, 0), SIZES(5, 6, 0), SIZES(3, 2, 1), NO_EVENTS));
    OK(clEnqueueCopyImageToBuffer(queue, second, out, SIZES(5, 6, 0), SIZES(3, 1, 1), 4, NO_EVENTS));
    SAME_BYTES(contents(out), "\0\0\0\0\1\2\3\4abcd\1\2\3\4", 16);
}

TEST(a_kernel_reads_one_image_and_writes_another) {
    cl_kernel kernel = kernel_of("kernel void k(read_only image2d_t in, write_only image2d_t out) {"
                                 "    int2 at = (int2)(get_global_id(0), 0);"
                                 "    write_imageui(out, at, read_imageui(in, at).wzyx); }");
    cl_mem out = image_2d(CL_MEM_WRITE_ONLY, 2, 1, 0, NULL);
    SET_ARG(kernel, 0, image_2d(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, 2, 1, 0, "abcdefgh"));
    SET_ARG(kernel, 1, out);
    launch(kernel, 2);
    SAME_BYTES(pixels(out, ZERO, SIZES(2, 1, 1)), "dcbahgfe", 8);
}

TEST(a_mapped_image_is_read_and_written_through_its_pitch) {
    for (int in_place = 0; in_place < 2; in_place++) {
        uint8_t *host = noise(128 * 8, 1);
        cl_mem image = image_2d(in_place ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR, 16, 8, 128, host);
        size_t pitch;
        uint8_t *mapped = CREATE(clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                 SIZES(2, 3, 0), SIZES(4, 2, 1), &pitch, NULL, NO_EVENTS);
        if (in_place)
            CHECK(mapped == host + 3 * 128 + 2 * 4 && pitch == 128);
        SAME_BYTES(mapped + pitch, noise(128 * 8, 1) + 4 * 128 + 2 * 4, 16);
        memcpy(mapped + pitch + 4, "abcd", 4);
        OK(clEnqueueUnmapMemObject(queue, image, mapped, NO_EVENTS));
        SAME_BYTES(pixels(image, SIZES(3, 4, 0), SIZES(1, 1, 1)), "abcd", 4);
    }
}

TEST(a_1d_image_shares_its_buffers_bytes) {
    cl_mem buffer = zeroed_buffer(256);
    cl_image_desc desc = {CL_MEM_OBJECT_IMAGE1D_BUFFER, 64, .buffer = buffer};
    cl_mem image = CREATE(clCreateImage, context, CL_MEM_READ_WRITE, &RGBA8, &desc, NULL);
    EQUAL(INFO(cl_mem, clGetImageInfo, image, CL_IMAGE_BUFFER), buffer);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 40, 4, "abcd", NO_EVENTS));
    SAME_BYTES(pixels(image, SIZES(10, 0, 0), SIZES(1, 1, 1)), "abcd", 4);
}

TEST_ON(INTEL, a_2d_image_shares_its_buffers_bytes) {
    cl_mem buffer = zeroed_buffer(512 * 4);
    cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, 64, 4, .image_row_pitch = 512, .buffer = buffer};
    cl_mem image = CREATE(clCreateImage, context, CL_MEM_READ_WRITE, &RGBA8, &desc, NULL);
    EQUAL(INFO(cl_mem, clGetMemObjectInfo, image, CL_MEM_ASSOCIATED_MEMOBJECT), buffer);
    OK(clEnqueueWriteImage(queue, image, CL_TRUE, SIZES(1, 2, 0), SIZES(1, 1, 1), 0, 0, "abcd", NO_EVENTS));
    SAME_BYTES(contents(buffer) + 2 * 512 + 4, "abcd", 4);
}

TEST(impossible_images_and_regions_are_refused) {
    cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, 8, .image_height = 8};
    size_t widest = INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_IMAGE2D_MAX_WIDTH);
    REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage, context, 0, NULL, &desc, NULL);
    REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage, context, 0, &RGBA8, NULL, NULL);
    if (!native(POCL))
        REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage2D, context, 0, &RGBA8, widest + 1, 1, 0, NULL);

    cl_mem image = image_2d(0, 8, 8, 0, NULL);
    cl_mem floats = CREATE(clCreateImage, context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &desc, NULL);
    char host[1024];
    FAILS(CL_INVALID_VALUE,
          clEnqueueReadImage(queue, image, CL_TRUE, SIZES(1, 0, 0), SIZES(8, 1, 1), 0, 0, host, NO_EVENTS));
    FAILS(CL_INVALID_VALUE,
          clEnqueueReadImage(queue, image, CL_TRUE, ZERO, SIZES(8, 1, 2), 0, 0, host, NO_EVENTS));
    FAILS(CL_IMAGE_FORMAT_MISMATCH,
          clEnqueueCopyImage(queue, image, floats, ZERO, ZERO, SIZES(1, 1, 1), NO_EVENTS));
}
