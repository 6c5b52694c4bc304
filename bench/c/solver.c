/* The shape of an iterative solver: small launches that each need the one before, and a scalar read
 * after every 20.
 *
 *     solver LAUNCHES
 */
#include "device.h"

#define CELLS 65536
#define LAUNCHES_PER_READ 20

static const char *SOURCE = "kernel void advance(global const uint *from, global uint *to, uint step) {\n"
                            "    uint i = get_global_id(0), cells = get_global_size(0);\n"
                            "    to[i] = from[(i + 1) % cells] + step;\n"
                            "}\n";

int main(int argc, char **argv) {
    if (argc != 2)
        FAIL("usage: solver LAUNCHES");
    cl_uint launches = atoi(argv[1]), sum = 0;
    open_device();
    cl_kernel advance = CREATE(clCreateKernel, build(SOURCE), "advance");

    static cl_uint initial[CELLS];
    for (int i = 0; i < CELLS; i++)
        initial[i] = random_word(i);
    cl_mem state[] = {new_buffer(sizeof initial), new_buffer(sizeof initial)};
    OK(clEnqueueWriteBuffer(queue, state[0], CL_TRUE, 0, sizeof initial, initial, NO_EVENTS));

    for (cl_uint step = 1; step <= launches; step++) {
        SET_ARG(advance, 0, state[1 - step % 2]);
        SET_ARG(advance, 1, state[step % 2]);
        SET_ARG(advance, 2, step);
        OK(clEnqueueNDRangeKernel(queue, advance, 1, NULL, &(size_t){CELLS}, NULL, NO_EVENTS));
        sum += step;
        if (step % LAUNCHES_PER_READ == 0) {
            cl_uint value;
            OK(clEnqueueReadBuffer(queue, state[step % 2], CL_TRUE, 0, sizeof value, &value, NO_EVENTS));
            if (value != initial[step % CELLS] + sum)
                FAIL("the value after step %u is wrong", step);
        }
    }
    OK(clFinish(queue));
    return 0;
}
