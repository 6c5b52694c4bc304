/* A transfer-heavy pipeline: each RGBA frame goes up, is blurred and sharpened, and comes back.
 *
 *     images WIDTH HEIGHT FRAMES
 */
#include "device.h"

#define CLIP 3
#define CHECKS_PER_FRAME 64

static const char *SOURCE =
    "kernel void blur(global const uchar4 *frame, global uchar4 *blurred) {\n"
    "    int x = get_global_id(0), y = get_global_id(1), w = get_global_size(0), h = get_global_size(1);\n"
    "    int4 sum = 0;\n"
    "    for (int dy = -1; dy <= 1; dy++)\n"
    "        for (int dx = -1; dx <= 1; dx++)\n"
    "            sum += convert_int4(frame[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)]);\n"
    "    blurred[y * w + x] = convert_uchar4(sum / 9);\n"
    "}\n"
    "kernel void sharpen(global uchar4 *frame, global const uchar4 *blurred) {\n"
    "    size_t i = get_global_id(0);\n"
    "    frame[i] = convert_uchar4_sat(2 * convert_int4(frame[i]) - convert_int4(blurred[i]));\n"
    "}\n";

static int width, height;

static int clamp(int value, int highest) {
    return value < 0 ? 0 : value > highest ? highest : value;
}

/* A gradient under sensor noise, which compresses as badly as a photograph. */
static uint8_t *new_frame(int number) {
    size_t words = (size_t)width * height / 2;
    uint64_t *frame = allocate((words + 1) * sizeof *frame);
    for (size_t i = 0; i < words; i++)
        frame[i] =
            (i >> 15 & 0x7f) * 0x0101010101010101 + (random_word(number * words + i) & 0x1f1f1f1f1f1f1f1f);
    return (uint8_t *)frame;
}

static void check_byte(const uint8_t *frame, const uint8_t *result, size_t at) {
    int x = at / 4 % width, y = at / 4 / width, sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += frame[(clamp(y + dy, height - 1) * width + clamp(x + dx, width - 1)) * 4 + at % 4];
    if (result[at] != clamp(2 * frame[at] - sum / 9, 255))
        FAIL("the pixel at %d, %d is wrong", x, y);
}

int main(int argc, char **argv) {
    if (argc != 4)
        FAIL("usage: images WIDTH HEIGHT FRAMES");
    width = atoi(argv[1]), height = atoi(argv[2]);
    int frames = atoi(argv[3]);
    size_t extent[] = {width, height}, pixels = extent[0] * extent[1], size = pixels * 4;

    open_device();
    cl_program program = build(SOURCE);
    cl_kernel blur = CREATE(clCreateKernel, program, "blur");
    cl_kernel sharpen = CREATE(clCreateKernel, program, "sharpen");
    cl_mem image = new_buffer(size), blurred = new_buffer(size);
    SET_ARG(blur, 0, image);
    SET_ARG(blur, 1, blurred);
    SET_ARG(sharpen, 0, image);
    SET_ARG(sharpen, 1, blurred);

    uint8_t *clip[CLIP], *result = allocate(size);
    for (int i = 0; i < CLIP; i++)
        clip[i] = new_frame(i);
    for (int i = 0; i < frames; i++) {
        OK(clEnqueueWriteBuffer(queue, image, CL_FALSE, 0, size, clip[i % CLIP], NO_EVENTS));
        OK(clEnqueueNDRangeKernel(queue, blur, 2, NULL, extent, NULL, NO_EVENTS));
        OK(clEnqueueNDRangeKernel(queue, sharpen, 1, NULL, &pixels, NULL, NO_EVENTS));
        OK(clEnqueueReadBuffer(queue, image, CL_TRUE, 0, size, result, NO_EVENTS));
        for (int check = 0; check < CHECKS_PER_FRAME; check++)
            check_byte(clip[i % CLIP], result, random_word(i * CHECKS_PER_FRAME + check) % size);
    }
    return 0;
}
