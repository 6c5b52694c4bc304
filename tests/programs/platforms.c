#include "test.h"
#include <dirent.h>

/* Prints "NAME | VERSION" for each platform, after moving data through its first device. */
ROLE(use_every_platform) {
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(COUNT(platforms), platforms, &count);
    for (cl_uint i = 0; i < count; i++) {
        OK(clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL));
        context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
        queue = new_queue(0);
        EQUAL(first_int(buffer_of(&i, sizeof i)), i);
        printf("%s | %s\n", INFO_TEXT(clGetPlatformInfo, platforms[i], CL_PLATFORM_NAME),
               INFO_TEXT(clGetPlatformInfo, platforms[i], CL_PLATFORM_VERSION));
    }
}

ROLE(find_no_platform_and_no_thread) {
    cl_uint count = 0;
    clGetPlatformIDs(0, NULL, &count);
    EQUAL(count, 0);
    int threads = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));)
        threads += task->d_name[0] != '.';
    EQUAL(threads, 1);
}

ROLE(mix_objects_of_two_platforms) {
    open_device();
    cl_platform_id both[2];
    cl_device_id devices[2] = {device};
    OK(clGetPlatformIDs(2, both, NULL));
    OK(clGetDeviceIDs(both[1], CL_DEVICE_TYPE_ALL, 1, &devices[1], NULL));
    REFUSED(CL_INVALID_DEVICE, clCreateContext, NULL, 2, devices, NULL, NULL);

    cl_context other = CREATE(clCreateContext, NULL, 1, &devices[1], NULL, NULL);
    cl_mem foreign = CREATE(clCreateBuffer, other, 0, 4, NULL);
    FAILS(CL_INVALID_CONTEXT, clEnqueueCopyBuffer(queue, zeroed_buffer(4), foreign, 0, 0, 4, NO_EVENTS));
}
