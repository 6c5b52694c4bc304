#include "test.h"

TEST(structs_and_vectors_arrive_by_value) {
    cl_kernel kernel = kernel_of("typedef struct { char c; long l; short s[3]; } Mixed;"
                                 "kernel void k(global int *out, Mixed m, float3 v, char c) {"
                                 "    *out = m.c + m.l + m.s[2] + (int)v.z + c; }");
    struct {
        cl_char c;
        cl_long l;
        cl_short s[3];
    } mixed = {1, 20, {0, 0, 300}};
    SET_ARG(kernel, 1, mixed);
    SET_ARG(kernel, 2, ((cl_float3){{0, 0, 4000}}));
    SET_ARG(kernel, 3, (cl_char)100);
    EQUAL(result_of(kernel), 4421);
}

TEST(a_bad_argument_fails_at_its_own_call_even_after_a_good_one) {
    cl_kernel kernel = kernel_of("kernel void k(global int *out, int n, local int *scratch) { *out = n; }");
    cl_mem buffer = zeroed_buffer(4);
    FAILS(CL_INVALID_KERNEL_ARGS, clEnqueueTask(queue, kernel, NO_EVENTS));
    SET_ARG(kernel, 1, 5);
    OK(clSetKernelArg(kernel, 2, 16, NULL));
    EQUAL(result_of(kernel), 5);

    FAILS(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 0, 4, &buffer));
    FAILS(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 1, 8, &(cl_long){1}));
    FAILS(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 1, 2, &(cl_short){1}));
    FAILS(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel, 1, 4, NULL));
    FAILS(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel, 2, 4, &(int){1}));
    FAILS(CL_INVALID_ARG_INDEX, clSetKernelArg(kernel, 3, 4, &(int){1}));
}

TEST(a_null_buffer_is_a_null_pointer) {
    cl_kernel kernel =
        kernel_of("kernel void k(global int *out, global int *maybe) { *out = maybe ? 1 : 2; }");
    OK(clSetKernelArg(kernel, 1, sizeof(cl_mem), NULL));
    EQUAL(result_of(kernel), 2);
    SET_ARG(kernel, 1, zeroed_buffer(4));
    EQUAL(result_of(kernel), 1);
    SET_ARG(kernel, 1, (cl_mem)NULL);
    EQUAL(result_of(kernel), 2);
}

TEST(a_number_that_equals_a_handle_stays_a_number) {
    cl_kernel kernel = kernel_of("kernel void k(global ulong *out, ulong number) { *out = number; }");
    cl_mem out = zeroed_buffer(8);
    SET_ARG(kernel, 0, out);
    SET_ARG(kernel, 1, (cl_ulong)out);
    launch(kernel, 1);
    EQUAL(*(cl_ulong *)contents(out), out);
}

TEST(a_launch_keeps_the_arguments_that_it_was_enqueued_with) {
    cl_mem first = zeroed_buffer(4), second = zeroed_buffer(4);
    cl_kernel kernel = adder(first, 1);
    cl_event gate = user_event();
    OK(clEnqueueTask(queue, kernel, 1, &gate, NULL));
    SET_ARG(kernel, 0, second);
    SET_ARG(kernel, 1, 2);
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    OK(clReleaseKernel(kernel));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EQUAL(first_int(first), 1);
    EQUAL(first_int(second), 2);
}

TEST(offsets_and_group_sizes_reach_all_three_dimensions) {
    cl_kernel kernel =
        kernel_of("kernel void k(global uint *out) { for (int d = 0; d < 3; d++) {"
                  "    atomic_max(out + d, get_global_id(d)); out[3 + d] = get_local_size(d); } }");
    cl_mem out = zeroed_buffer(24);
    SET_ARG(kernel, 0, out);
    OK(clEnqueueNDRangeKernel(queue, kernel, 3, SIZES(10, 20, 30), SIZES(8, 6, 2), SIZES(4, 3, 1),
                              NO_EVENTS));
    SAME_BYTES(contents(out), ((int[]){17, 25, 31, 4, 3, 1}), 24);
}

TEST(a_bad_range_fails_at_its_own_call_even_after_a_good_one) {
    cl_kernel kernel = kernel_of("__attribute__((reqd_work_group_size(4, 1, 1))) kernel void k() {}");
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(8), SIZES(4), NO_EVENTS));
    FAILS(CL_INVALID_WORK_GROUP_SIZE,
          clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(8), SIZES(2), NO_EVENTS));
    FAILS(CL_INVALID_WORK_GROUP_SIZE,
          clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(9), SIZES(4), NO_EVENTS));
    FAILS(CL_INVALID_WORK_DIMENSION,
          clEnqueueNDRangeKernel(queue, kernel, 0, NULL, SIZES(8), NULL, NO_EVENTS));
    FAILS(CL_INVALID_WORK_DIMENSION,
          clEnqueueNDRangeKernel(queue, kernel, 4, NULL, SIZES(4, 1, 1, 1), NULL, NO_EVENTS));
    OK(clFinish(queue));
}

TEST(a_kernel_describes_itself) {
    cl_program program = built(program_of("__attribute__((reqd_work_group_size(4, 2, 1)))"
                                          "kernel void k(constant float *weights, local int *scratch) {}"),
                               "-cl-kernel-arg-info");
    cl_kernel kernel = CREATE(clCreateKernel, program, "k");
    INFO_IS_ARRAY("k", clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    EQUAL(INFO(cl_uint, clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS), 2);
    EQUAL(INFO(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM), program);
    EQUAL(INFO(cl_context, clGetKernelInfo, kernel, CL_KERNEL_CONTEXT), context);
    puts(INFO_TEXT(clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES));

    INFO_IS_ARRAY("weights", clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_NAME);
    INFO_IS_ARRAY("float*", clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_NAME);
    EQUAL(INFO(cl_uint, clGetKernelArgInfo, kernel, 1, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
          CL_KERNEL_ARG_ADDRESS_LOCAL);
    if (!native(INTEL))
        FAILS(CL_INVALID_ARG_INDEX, clGetKernelArgInfo(kernel, 2, CL_KERNEL_ARG_NAME, 0, NULL, &(size_t){0}));

    INFO_IS_ARRAY(SIZES(4, 2, 1), clGetKernelWorkGroupInfo, kernel, device,
                  CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    printf("%zu\n", INFO(size_t, clGetKernelWorkGroupInfo, kernel, NULL, CL_KERNEL_WORK_GROUP_SIZE));
    for (size_t scratch = 1024; scratch <= 2048; scratch *= 2) {
        OK(clSetKernelArg(kernel, 1, scratch, NULL));
        printf("%lu\n", INFO(cl_ulong, clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE));
    }
}

TEST(a_clone_starts_with_the_arguments_and_then_has_its_own) {
    cl_mem buffer = zeroed_buffer(4);
    cl_kernel original = adder(buffer, 1), clone = CREATE(clCloneKernel, original);
    SET_ARG(original, 1, 100);
    launch(clone, 1);
    launch(original, 1);
    EQUAL(first_int(buffer), 101);
}

TEST(printf_reaches_stdout_in_order_by_the_time_its_event_completes) {
    cl_kernel kernel = kernel_of("kernel void k(int n) { printf(\"kernel %d\\n\", n); }");
    for (int i = 0; i < 20; i++) {
        cl_event done;
        SET_ARG(kernel, 0, i);
        OK(clEnqueueTask(queue, kernel, 0, NULL, &done));
        OK(clWaitForEvents(1, &done));
        printf("host %d\n", i);
    }
}

typedef struct {
    int *data, *calls, amount;
} NativeArguments;

static void CL_CALLBACK add_on_host(void *block) {
    NativeArguments *native = block;
    native->data[1] = native->data[0] + native->amount;
    ++*native->calls;
}

TEST(a_native_kernel_runs_in_the_program_on_current_data) {
    cl_mem buffer = zeroed_buffer(8);
    int calls = 0;
    NativeArguments block = {(int *)buffer, &calls, 2};
    OK(clEnqueueFillBuffer(queue, buffer, &(int){40}, 4, 0, 4, NO_EVENTS));
    OK(clEnqueueNativeKernel(queue, add_on_host, &block, sizeof block, 1, &buffer,
                             (const void *[]){&block.data}, NO_EVENTS));
    block.amount = 0;
    SAME_BYTES(contents(buffer), ((int[]){40, 42}), 8);
    EQUAL(calls, 1);
}

TEST_ON(INTEL, a_pipe_carries_packets_between_kernels) {
    cl_mem pipe = CREATE(clCreatePipe, context, 0, sizeof(int), 16, NULL);
    EQUAL(INFO(cl_uint, clGetMemObjectInfo, pipe, CL_MEM_TYPE), CL_MEM_OBJECT_PIPE);
    EQUAL(INFO(cl_uint, clGetPipeInfo, pipe, CL_PIPE_PACKET_SIZE), sizeof(int));
    EQUAL(INFO(cl_uint, clGetPipeInfo, pipe, CL_PIPE_MAX_PACKETS), 16);
    cl_program program = built(
        program_of(
            "kernel void put(write_only pipe int p) { int n = get_global_id(0); write_pipe(p, &n); }"
            "kernel void sum(global int *out, read_only pipe int p) { int n; while (!read_pipe(p, &n)) *out += n; }"),
        "-cl-std=CL2.0");
    cl_kernel put = CREATE(clCreateKernel, program, "put"), sum = CREATE(clCreateKernel, program, "sum");
    SET_ARG(put, 0, pipe);
    SET_ARG(sum, 1, pipe);
    launch(put, 10);
    EQUAL(result_of(sum), 45);
}

TEST_ON(INTEL, a_kernel_enqueues_a_child_on_a_device_queue) {
    cl_bitfield flags =
        CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, flags, CL_QUEUE_SIZE, 16384, 0};
    cl_command_queue on_device = CREATE(clCreateCommandQueueWithProperties, context, device, properties);
    EQUAL(INFO(cl_uint, clGetCommandQueueInfo, on_device, CL_QUEUE_SIZE), 16384);
    OK(clSetDefaultDeviceCommandQueue(context, device, on_device));
    EQUAL(INFO(cl_command_queue, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE_DEFAULT), on_device);

    cl_kernel kernel = kernel_with_options(
        "kernel void k(global int *out, queue_t q) {"
        "    enqueue_kernel(q, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(6), ^{ atomic_inc(out); }); }",
        "-cl-std=CL2.0");
    SET_ARG(kernel, 1, on_device);
    EQUAL(result_of(kernel), 6);
}
