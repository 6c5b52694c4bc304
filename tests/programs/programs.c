#include "test.h"

static cl_int build_status(cl_program program) {
    return INFO(cl_int, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS);
}

static cl_uint binary_type(cl_program program) {
    return INFO(cl_uint, clGetProgramBuildInfo, program, device, CL_PROGRAM_BINARY_TYPE);
}

TEST(a_program_describes_itself_as_the_caller_made_it) {
    const char *parts[] = {"kernel void k(global int *out) { *out = VALUE; }IGNORED",
                           "kernel void other() {}"};
    cl_program program = CREATE(clCreateProgramWithSource, context, 2, parts, SIZES(strlen(parts[0]) - 7, 0));
    EQUAL(build_status(program), CL_BUILD_NONE);
    REFUSED(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "k");

    built(program, "-DVALUE=41");
    EQUAL(build_status(program), CL_BUILD_SUCCESS);
    EQUAL(binary_type(program), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    EQUAL(INFO(cl_context, clGetProgramInfo, program, CL_PROGRAM_CONTEXT), context);
    EQUAL(INFO(cl_uint, clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES), 1);
    EQUAL(INFO(cl_device_id, clGetProgramInfo, program, CL_PROGRAM_DEVICES), device);
    EQUAL(INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS), 2);
    puts(INFO_TEXT(clGetProgramInfo, program, CL_PROGRAM_SOURCE));
    puts(INFO_TEXT(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES));
    INFO_IS_ARRAY("-DVALUE=41", clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);

    cl_kernel kernels[2];
    cl_uint count;
    FAILS(CL_INVALID_VALUE, clCreateKernelsInProgram(program, 1, kernels, NULL));
    OK(clCreateKernelsInProgram(program, 2, kernels, &count));
    EQUAL(count, 2);
    REFUSED(CL_INVALID_KERNEL_NAME, clCreateKernel, program, "missing");
}

TEST(a_program_is_rebuilt_only_once_its_kernels_are_gone) {
    cl_program program = built(program_of("kernel void k(global int *out) { *out = VALUE; }"), "-DVALUE=1");
    cl_kernel kernel = CREATE(clCreateKernel, program, "k");
    FAILS(CL_INVALID_OPERATION, clBuildProgram(program, 0, NULL, "-DVALUE=2", NULL, NULL));
    OK(clReleaseKernel(kernel));
    EQUAL(result_of(CREATE(clCreateKernel, built(program, "-DVALUE=2"), "k")), 2);
}

TEST(a_failed_build_has_a_log) {
    cl_program program = program_of("kernel void k() { undeclared_name = 1; }");
    FAILS(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    EQUAL(build_status(program), CL_BUILD_ERROR);
    CHECK(strstr(build_log(program), "undeclared_name"));
    printf("%d\n", clBuildProgram(program_of(ADD_SOURCE), 0, NULL, "-no-such-option", NULL, NULL));
}

static void CL_CALLBACK note_status(cl_program program, void *status) {
    *(atomic_int *)status = build_status(program);
}

TEST(a_build_callback_sees_the_finished_build) {
    static atomic_int status = CL_BUILD_NONE;
    OK(clBuildProgram(program_of(ADD_SOURCE), 0, NULL, NULL, note_status, &status));
    EVENTUALLY(status == CL_BUILD_SUCCESS);
    FAILS(CL_INVALID_VALUE, clBuildProgram(program_of(ADD_SOURCE), 0, NULL, NULL, NULL, &status));
}

TEST(objects_compile_with_embedded_headers_and_link_through_a_library) {
    cl_program header = program_of("int twice(int);"),
               helper = program_of("int twice(int x) { return 2 * x; }");
    cl_program user =
        program_of("#include \"lib/twice.h\"\nkernel void k(global int *out) { *out = twice(N); }");
    OK(clCompileProgram(helper, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    OK(clCompileProgram(user, 0, NULL, "-DN=21", 1, &header, (const char *[]){"lib/twice.h"}, NULL, NULL));
    EQUAL(binary_type(user), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);

    cl_program library = CREATE(clLinkProgram, context, 0, NULL, "-create-library", 1, &helper, NULL, NULL);
    EQUAL(binary_type(library), CL_PROGRAM_BINARY_TYPE_LIBRARY);
    cl_program linked =
        CREATE(clLinkProgram, context, 0, NULL, NULL, 2, (cl_program[]){user, library}, NULL, NULL);
    EQUAL(result_of(CREATE(clCreateKernel, linked, "k")), 42);
}

TEST_ON(INTEL, a_failed_link_returns_a_program_with_a_log) {
    cl_program object = program_of("int absent(void); kernel void k(global int *out) { *out = absent(); }");
    OK(clCompileProgram(object, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_int error;
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 1, &object, NULL, NULL, &error);
    EQUAL(error, CL_LINK_PROGRAM_FAILURE);
    CHECK(linked && strstr(build_log(linked), "absent"));
}

static cl_program reloaded(cl_program program) {
    size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    const uint8_t *binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    cl_int status = 1;
    cl_program loaded = CREATE(clCreateProgramWithBinary, context, 1, &device, &size, &binary, &status);
    OK(status);
    return built(loaded, NULL);
}

TEST(a_saved_binary_takes_buffer_sampler_local_and_scalar_arguments) {
    cl_program program = built(
        program_of(
            "kernel void k(global int *out, read_only image2d_t image, sampler_t s, local int *scratch, long wide) {"
            "    scratch[3] = read_imagei(image, s, (int2)(5, 0)).x;"
            "    *out = scratch[3] + (wide >> 32); }"),
        NULL);
    cl_program programs[] = {program, reloaded(program)};
    cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
    for (int i = 0; i < 2; i++) {
        cl_kernel kernel = CREATE(clCreateKernel, programs[i], "k");
        SET_ARG(kernel, 1,
                CREATE(clCreateImage2D, context, CL_MEM_COPY_HOST_PTR, &format, 1, 1, 0, (int[4]){30}));
        SET_ARG(kernel, 2,
                CREATE(clCreateSampler, context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST));
        OK(clSetKernelArg(kernel, 3, 64, NULL));
        SET_ARG(kernel, 4, (cl_long)12 << 32);
        EQUAL(result_of(kernel), 42);
    }
}

TEST(noise_is_an_invalid_binary) {
    const uint8_t *binary = noise(500, 1);
    cl_int status = 1;
    REFUSED(CL_INVALID_BINARY, clCreateProgramWithBinary, context, 1, &device, SIZES(500), &binary, &status);
    EQUAL(status, CL_INVALID_BINARY);
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithBinary, context, 1, &device, SIZES(0), &binary, NULL);
}

TEST_ON(POCL, a_built_in_kernel_fares_as_it_does_natively) {
    REFUSED(CL_INVALID_VALUE, clCreateProgramWithBuiltInKernels, context, 1, &device, "no.such.kernel");
    cl_program program = CREATE(clCreateProgramWithBuiltInKernels, context, 1, &device, "pocl.add.i8");
    /* PoCL builds these from a source file that Debian 12 leaves out. */
    cl_int error = clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    printf("%d\n", error);
    if (error != CL_SUCCESS)
        return;
    cl_kernel kernel = CREATE(clCreateKernel, program, "pocl.add.i8");
    cl_mem sum = zeroed_buffer(4);
    SET_ARG(kernel, 0, buffer_of("\1\2\3\4", 4));
    SET_ARG(kernel, 1, buffer_of("aaaa", 4));
    SET_ARG(kernel, 2, sum);
    launch(kernel, 4);
    SAME_BYTES(contents(sum), "bcde", 4);
}
