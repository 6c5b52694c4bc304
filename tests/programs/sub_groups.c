#include "test.h"

static const char *SOURCE = "kernel void k(global uint *items) {"
                            "    global uint *item = items + 7 * get_global_id(0);"
                            "    item[0] += 1;"
                            "    item[1] = get_sub_group_size();"
                            "    item[2] = get_max_sub_group_size();"
                            "    item[3] = get_num_sub_groups();"
                            "    item[4] = get_enqueued_num_sub_groups();"
                            "    item[5] = get_sub_group_id();"
                            "    item[6] = get_sub_group_local_id();"
                            "}";

static size_t sub_group_info(cl_kernel kernel, cl_kernel_sub_group_info name, size_t local) {
    return INFO(size_t, clGetKernelSubGroupInfo, kernel, device, name, sizeof local, &local);
}

TEST_ON(INTEL, work_item_functions_describe_non_uniform_groups) {
    enum { GLOBAL = 170, LOCAL = 64 };
    struct {
        cl_uint tag, size, max_size, count, enqueued_count, id, local_id;
    } items[GLOBAL] = {0};
    for (int i = 0; i < GLOBAL; i++)
        items[i].tag = i;
    cl_kernel kernel = kernel_with_options(SOURCE, "-cl-std=CL2.0");
    cl_mem buffer = CREATE(clCreateBuffer, context, 0, sizeof items, NULL);
    SET_ARG(kernel, 0, buffer);

    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof items, items, NO_EVENTS));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(GLOBAL), SIZES(LOCAL), NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof items, items, NO_EVENTS));
    OK(clFinish(queue));

    size_t max_size = sub_group_info(kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, LOCAL);
    size_t count = sub_group_info(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, LOCAL);
    for (int i = 0; i < GLOBAL; i++) {
        size_t group_size = i < GLOBAL / LOCAL * LOCAL ? LOCAL : GLOBAL % LOCAL;
        EQUAL(items[i].tag, i + 1);
        EQUAL(items[i].max_size, max_size);
        EQUAL(items[i].enqueued_count, count);
        EQUAL(items[i].count, (group_size + max_size - 1) / max_size);
        EQUAL(items[i].id * max_size + items[i].local_id, i % LOCAL);
        CHECK(items[i].local_id < items[i].size);
    }
    printf("%lx\n", checksum(items, sizeof items));
}

TEST_ON(INTEL, queries_give_the_drivers_answers) {
    cl_kernel kernel = kernel_with_options(SOURCE, "-cl-std=CL2.0");
    printf("%zu\n", sub_group_info(kernel, CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, 2));
    printf("%zu\n",
           INFO(size_t, clGetKernelSubGroupInfo, kernel, device, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, NULL));
    EQUAL(INFO(size_t, clGetKernelSubGroupInfo, kernel, device, CL_KERNEL_COMPILE_NUM_SUB_GROUPS, 0, NULL),
          0);
    size_t value;
    FAILS(CL_INVALID_VALUE, clGetKernelSubGroupInfo(kernel, device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, 0,
                                                    NULL, sizeof value, &value, NULL));
}
