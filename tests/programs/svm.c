#include "test.h"

static void *allocate(size_t size) {
    void *memory = clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
    CHECK(memory);
    return memory;
}

static void map(void *memory, cl_map_flags flags, size_t size) {
    OK(clEnqueueSVMMap(queue, CL_TRUE, flags, memory, size, NO_EVENTS));
}

static void unmap(void *memory) {
    OK(clEnqueueSVMUnmap(queue, memory, NO_EVENTS));
}

typedef struct Node {
    struct Node *next;
    cl_long value;
} Node;

TEST(pointers_stored_in_svm_work_on_both_sides) {
    cl_kernel reverse =
        kernel_of("typedef struct Node { global struct Node *next; long value; } Node;"
                  "kernel void k(global Node *node) {"
                  "    for (global Node *previous = 0, *next; node; previous = node, node = next) {"
                  "        next = node->next; node->next = previous; node->value *= 10; } }");
    Node *nodes[3];
    for (int i = 0; i < 3; i++) {
        nodes[i] = allocate(sizeof(Node));
        map(nodes[i], CL_MAP_WRITE, sizeof(Node));
        *nodes[i] = (Node){i ? nodes[i - 1] : NULL, i + 1};
        unmap(nodes[i]);
    }
    OK(clSetKernelArgSVMPointer(reverse, 0, nodes[2]));
    OK(clSetKernelExecInfo(reverse, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof nodes, nodes));
    launch(reverse, 1);

    for (int i = 0; i < 3; i++) {
        map(nodes[i], CL_MAP_READ, sizeof(Node));
        EQUAL(nodes[i]->next, i < 2 ? nodes[i + 1] : NULL);
        EQUAL(nodes[i]->value, 10 * (i + 1));
    }
}

TEST(copies_fills_and_kernels_reach_inside_an_allocation) {
    int *first = allocate(4096), *second = allocate(100 << 20), *far = second + (20 << 20), seen[4];
    cl_kernel kernel = kernel_of(ADD_SOURCE);
    OK(clEnqueueSVMMemFill(queue, first, &(int){1}, 4, 4096, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, first + 1, &(int){20}, 4, NO_EVENTS));
    OK(clSetKernelArgSVMPointer(kernel, 0, first + 1));
    SET_ARG(kernel, 1, 300);
    launch(kernel, 2);
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, far, first, 16, NO_EVENTS));
    OK(clEnqueueSVMMigrateMem(queue, 1, (const void *[]){second}, NULL, 0, NO_EVENTS));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, seen, far, 16, NO_EVENTS));
    SAME_BYTES(seen, ((int[]){1, 320, 301, 1}), 16);
    clSVMFree(context, first);
    clSVMFree(context, second);
}

TEST(a_buffer_over_svm_shares_its_bytes) {
    int *memory = allocate(4096);
    OK(clEnqueueSVMMemFill(queue, memory, &(int){9}, 4, 4096, NO_EVENTS));
    OK(clFinish(queue));
    cl_mem buffer = CREATE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 4096, memory);
    EQUAL(INFO(cl_bool, clGetMemObjectInfo, buffer, CL_MEM_USES_SVM_POINTER), CL_TRUE);
    launch(adder(buffer, 1), 1);
    map(memory, CL_MAP_READ, 4096);
    EQUAL(memory[0], 10);
}

static void CL_CALLBACK free_and_note(cl_command_queue on, cl_uint count, void **pointers, void *freed) {
    CHECK(on == queue && count == 1);
    clSVMFree(context, pointers[0]);
    *(void *_Atomic *)freed = pointers[0];
}

TEST(an_enqueued_free_calls_the_programs_function) {
    static void *_Atomic freed;
    void *memory = allocate(64);
    OK(clEnqueueSVMFree(queue, 1, &memory, free_and_note, &freed, NO_EVENTS));
    OK(clFinish(queue));
    EVENTUALLY(freed == memory);
    EQUAL(clSVMAlloc(context, CL_MEM_READ_WRITE, 0, 0), NULL);
}
