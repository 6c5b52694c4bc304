#include "test.h"

#define PROPERTIES(...) ((cl_sampler_properties[]){__VA_ARGS__, 0})

static void check_sampler(cl_sampler sampler, cl_bool normalized, cl_uint addressing, cl_uint filter) {
    EQUAL(INFO(cl_context, clGetSamplerInfo, sampler, CL_SAMPLER_CONTEXT), context);
    EQUAL(INFO(cl_bool, clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS), normalized);
    EQUAL(INFO(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE), addressing);
    EQUAL(INFO(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_FILTER_MODE), filter);
}

TEST(both_constructors_keep_their_settings) {
    cl_sampler plain = CREATE(clCreateSampler, context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR);
    check_sampler(plain, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR);
    EQUAL(INFO_SIZE(clGetSamplerInfo, plain, CL_SAMPLER_PROPERTIES), 0);

    cl_sampler_properties given[] = {CL_SAMPLER_FILTER_MODE,
                                     CL_FILTER_LINEAR,
                                     CL_SAMPLER_NORMALIZED_COORDS,
                                     CL_FALSE,
                                     CL_SAMPLER_ADDRESSING_MODE,
                                     CL_ADDRESS_CLAMP_TO_EDGE,
                                     0};
    cl_sampler listed = CREATE(clCreateSamplerWithProperties, context, given);
    check_sampler(listed, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR);
    INFO_IS_ARRAY(given, clGetSamplerInfo, listed, CL_SAMPLER_PROPERTIES);
    FAILS(CL_INVALID_VALUE, clGetSamplerInfo(listed, 0x7777, 0, NULL, &(size_t){0}));
}

TEST(defaults_are_normalized_clamp_nearest) {
    cl_sampler empty = CREATE(clCreateSamplerWithProperties, context, (cl_sampler_properties[]){0});
    check_sampler(empty, CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST);
    if (!native(POCL))
        check_sampler(CREATE(clCreateSamplerWithProperties, context, NULL), CL_TRUE, CL_ADDRESS_CLAMP,
                      CL_FILTER_NEAREST);
}

/* Twice over, since farcl may remember a driver's answer. */
TEST(every_combination_gets_the_drivers_answer) {
    for (int round = 0; round < 2; round++)
        for (cl_bool normalized = 0; normalized < 2; normalized++)
            for (cl_uint addressing = CL_ADDRESS_NONE; addressing <= CL_ADDRESS_MIRRORED_REPEAT; addressing++)
                for (cl_uint filter = CL_FILTER_NEAREST; filter <= CL_FILTER_LINEAR; filter++) {
                    cl_sampler_properties *list =
                        PROPERTIES(CL_SAMPLER_NORMALIZED_COORDS, normalized, CL_SAMPLER_ADDRESSING_MODE,
                                   addressing, CL_SAMPLER_FILTER_MODE, filter);
                    printf("%u %#x %#x: %d %d\n", normalized, addressing, filter,
                           ERROR_OF(clCreateSampler, context, normalized, addressing, filter),
                           ERROR_OF(clCreateSamplerWithProperties, context, list));
                }
}

TEST(unknown_and_repeated_settings_are_invalid_values) {
    if (!native(POCL)) {
        REFUSED(CL_INVALID_VALUE, clCreateSampler, context, CL_TRUE, 0x7777, CL_FILTER_NEAREST);
        REFUSED(CL_INVALID_VALUE, clCreateSampler, context, CL_TRUE, CL_ADDRESS_CLAMP, 0x7777);
    }
    REFUSED(CL_INVALID_VALUE, clCreateSamplerWithProperties, context, PROPERTIES(0x7777, 1));
    REFUSED(CL_INVALID_VALUE, clCreateSamplerWithProperties, context,
            PROPERTIES(CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE, CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE));
}

TEST(a_kernel_samples_an_image) {
    cl_kernel kernel =
        kernel_of("kernel void k(global int *out, read_only image2d_t image, sampler_t s, float x) {"
                  "    *out = round(read_imagef(image, s, (float2)(x, 0.5f)).x); }");
    float pixels[2][4] = {{10}, {30}};
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    SET_ARG(kernel, 1, CREATE(clCreateImage2D, context, CL_MEM_COPY_HOST_PTR, &format, 2, 1, 0, pixels));

    SET_ARG(kernel, 2,
            CREATE(clCreateSampler, context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR));
    SET_ARG(kernel, 3, 1.0f);
    EQUAL(result_of(kernel), 20);
    SET_ARG(kernel, 2, CREATE(clCreateSampler, context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST));
    SET_ARG(kernel, 3, 1.25f);
    EQUAL(result_of(kernel), 10);
}

/* The properties of cl_khr_mipmap_image, for the driver in recording_icd.c. A level is a float's bits. */
ROLE(create_a_mipmap_sampler) {
    enum { MIP_FILTER_MODE = 0x1155, LOD_MIN, LOD_MAX };
    OK(clGetPlatformIDs(1, &platform, NULL));
    puts(INFO_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_VERSION));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_sampler_properties given[] = {MIP_FILTER_MODE, CL_FILTER_LINEAR, LOD_MIN, 0x3f800000,
                                     LOD_MAX,         0x40600000,       0};
    OK(clReleaseSampler(CREATE(clCreateSamplerWithProperties, context, given)));
}
