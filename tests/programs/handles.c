#include "test.h"

#define COUNTS_REFERENCES(object, Kind, NAME)                                                                \
    ({                                                                                                       \
        __auto_type counted = (object);                                                                      \
        EQUAL(INFO(cl_uint, clGet##Kind##Info, counted, NAME), 1);                                           \
        OK(clRetain##Kind(counted));                                                                         \
        EQUAL(INFO(cl_uint, clGet##Kind##Info, counted, NAME), 2);                                           \
        OK(clRelease##Kind(counted));                                                                        \
        EQUAL(INFO(cl_uint, clGet##Kind##Info, counted, NAME), 1);                                           \
        OK(clRelease##Kind(counted));                                                                        \
    })

TEST(every_object_counts_its_references) {
    COUNTS_REFERENCES(CREATE(clCreateContext, NULL, 1, &device, NULL, NULL), Context,
                      CL_CONTEXT_REFERENCE_COUNT);
    COUNTS_REFERENCES(new_queue(0), CommandQueue, CL_QUEUE_REFERENCE_COUNT);
    COUNTS_REFERENCES(CREATE(clCreateBuffer, context, 0, 4, NULL), MemObject, CL_MEM_REFERENCE_COUNT);
    COUNTS_REFERENCES(CREATE(clCreateSampler, context, CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST), Sampler,
                      CL_SAMPLER_REFERENCE_COUNT);
    COUNTS_REFERENCES(program_of(ADD_SOURCE), Program, CL_PROGRAM_REFERENCE_COUNT);
    COUNTS_REFERENCES(kernel_of(ADD_SOURCE), Kernel, CL_KERNEL_REFERENCE_COUNT);
    COUNTS_REFERENCES(user_event(), Event, CL_EVENT_REFERENCE_COUNT);
    OK(clReleaseDevice(device));
    EQUAL(INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_REFERENCE_COUNT), 1);
}

TEST(released_objects_live_while_others_need_them) {
    cl_mem source = buffer_of(&(int){5}, 4), target = zeroed_buffer(4);
    cl_kernel kernel = adder(target, 1);
    cl_event gate = user_event();
    OK(clEnqueueCopyBuffer(queue, source, target, 0, 0, 4, 1, &gate, NULL));
    OK(clReleaseMemObject(source));
    cl_program program = INFO(cl_program, clGetKernelInfo, kernel, CL_KERNEL_PROGRAM);
    OK(clReleaseProgram(program));
    OK(clReleaseContext(context));

    if (!native(INTEL)) {
        EQUAL(INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS), 1);
        EQUAL(INFO(cl_uint, clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES), 1);
    }
    launch(kernel, 1);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EQUAL(first_int(target), 6);
}

static atomic_int destroyed;

static void CL_CALLBACK note_buffer(cl_mem buffer UNUSED, void *digit) {
    destroyed = destroyed * 10 + (intptr_t)digit;
}

static void CL_CALLBACK note_context(cl_context gone UNUSED, void *digit) {
    note_buffer(NULL, digit);
}

TEST(destructor_callbacks_run_newest_first_when_the_last_user_is_gone) {
    cl_context owner = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_mem parent = CREATE(clCreateBuffer, owner, 0, 4096, NULL), child = sub_buffer(parent, 0, 128);
    OK(clSetContextDestructorCallback(owner, note_context, (void *)3));
    OK(clSetMemObjectDestructorCallback(parent, note_buffer, (void *)2));
    OK(clSetMemObjectDestructorCallback(parent, note_buffer, (void *)1));
    OK(clReleaseMemObject(parent));
    OK(clFinish(queue));
    EQUAL(destroyed, 0);
    OK(clReleaseMemObject(child));
    EVENTUALLY(destroyed == 12);
    OK(clReleaseContext(owner));
    EVENTUALLY(destroyed == 123);
}

/* Passes `wrong` in each position that the loader does not dispatch on, and some that it does. */
static void check_refuses(void *wrong) {
    cl_mem buffer = zeroed_buffer(4);
    int word;
    size_t size;
    REFUSED(CL_INVALID_CONTEXT, clCreateBuffer, wrong, 0, 4, NULL);
    REFUSED(CL_INVALID_DEVICE, clCreateCommandQueue, context, wrong, 0);
    REFUSED(CL_INVALID_PROGRAM, clCreateKernel, wrong, "k");
    FAILS(CL_INVALID_COMMAND_QUEUE, clFinish(wrong));
    FAILS(CL_INVALID_MEM_OBJECT, clRetainMemObject(wrong));
    FAILS(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(queue, wrong, CL_TRUE, 0, 4, &word, NO_EVENTS));
    FAILS(CL_INVALID_MEM_OBJECT, clEnqueueCopyBuffer(queue, buffer, wrong, 0, 0, 4, NO_EVENTS));
    FAILS(CL_INVALID_KERNEL, clEnqueueTask(queue, wrong, NO_EVENTS));
    FAILS(CL_INVALID_EVENT, clGetEventInfo(wrong, CL_EVENT_CONTEXT, 0, NULL, &size));
    FAILS(CL_INVALID_EVENT_WAIT_LIST,
          clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &word, 1, (cl_event *)&wrong, NULL));
    EQUAL(first_int(buffer), 0);
}

TEST(a_null_handle_is_refused_and_the_session_goes_on) {
    if (!native(POCL))
        check_refuses(NULL);
}

TEST(a_handle_of_another_type_is_refused_and_the_session_goes_on) {
    /* Drivers trust a handle's type, and may crash. */
    if (!proxied)
        return;
    cl_sampler sampler = CREATE(clCreateSampler, context, CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST);
    check_refuses(sampler);
    check_refuses(platform);
    FAILS(CL_INVALID_SAMPLER, clReleaseSampler((cl_sampler)queue));
    FAILS(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel_of(ADD_SOURCE), 0, sizeof sampler, &sampler));
    FAILS(CL_INVALID_MEM_OBJECT, clGetImageInfo(zeroed_buffer(4), CL_IMAGE_WIDTH, 0, NULL, &(size_t){0}));
}

TEST(an_object_of_another_context_is_refused) {
    cl_context other = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_mem foreign = CREATE(clCreateBuffer, other, 0, 4, NULL);
    cl_event event = CREATE(clCreateUserEvent, other);
    OK(clSetUserEventStatus(event, CL_COMPLETE));
    int word;
    FAILS(CL_INVALID_CONTEXT, clEnqueueReadBuffer(queue, foreign, CL_TRUE, 0, 4, &word, NO_EVENTS));
    FAILS(CL_INVALID_CONTEXT,
          clEnqueueReadBuffer(queue, zeroed_buffer(4), CL_TRUE, 0, 4, &word, 1, &event, NULL));
    FAILS(CL_INVALID_CONTEXT,
          clEnqueueTask(CREATE(clCreateCommandQueue, other, device, 0), adder(NULL, 1), NO_EVENTS));
}
