/* The shortest useful program. Prints how long its build took, and the monotonic clock at its result.
 *
 *     first_result NUMBER
 *
 * The number goes into the source, so a new one misses every cache.
 */
#include "device.h"

int main(int argc, char **argv) {
    char *source;
    if (argc != 2)
        FAIL("usage: first_result NUMBER");
    MUST(asprintf(&source, "%s kernel void salt(global ulong *out) { *out = %s; }", ADD_SOURCE, argv[1]) > 0);
    open_device();
    double start = now();
    cl_program program = build(source);
    double built = now();
    open_counter(program);
    launch_read();
    printf("result_at %.6f s\nbuild %.3f ms\n", now(), (built - start) * 1e3);
    return 0;
}
