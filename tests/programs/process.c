/* The ICD as a guest in the program's process. */
#include "test.h"
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

enum { THREADS = 8, ROUNDS = 100 };

static void run_threads(void *(*body)(void *), void *argument) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        EQUAL(pthread_create(&threads[i], NULL, body, argument), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void count_up(cl_command_queue on, cl_program program) {
    cl_kernel kernel = CREATE(clCreateKernel, program, "k");
    for (int round = 0; round < ROUNDS; round++) {
        int value = gettid(), seen = 0;
        cl_mem buffer = buffer_of(&value, 4);
        SET_ARG(kernel, 0, buffer);
        SET_ARG(kernel, 1, round);
        OK(clEnqueueTask(on, kernel, NO_EVENTS));
        OK(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, 4, &seen, NO_EVENTS));
        EQUAL(seen, value + round);
        OK(clReleaseMemObject(buffer));
    }
}

static void *count_on_shared_and_own_queue(void *program) {
    count_up(queue, program);
    count_up(new_queue(0), program);
    return NULL;
}

TEST(threads_get_their_own_results_from_shared_and_own_queues) {
    run_threads(count_on_shared_and_own_queue, built(program_of(ADD_SOURCE), NULL));
}

static void *read_behind_gate(void *gate) {
    int seen = 0;
    OK(clEnqueueReadBuffer(new_queue(0), buffer_of(&(int){3}, 4), CL_TRUE, 0, 4, &seen, 1, (cl_event *)&gate,
                           NULL));
    EQUAL(seen, 3);
    return NULL;
}

TEST(a_blocked_thread_does_not_hold_up_the_others) {
    cl_event gate = user_event();
    pthread_t blocked;
    EQUAL(pthread_create(&blocked, NULL, read_behind_gate, gate), 0);
    EQUAL(result_of(adder(NULL, 4)), 4);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    pthread_join(blocked, NULL);
}

static void check_exits_cleanly(pid_t child) {
    int status = -1;
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}

TEST_ON(POCL, a_child_that_exits_or_execs_leaves_the_session_unharmed) {
    cl_mem buffer = zeroed_buffer(4);
    cl_kernel kernel = adder(buffer, 1);
    EQUAL(result_of(adder(NULL, 1)), 1);
    for (int execs = 0; execs < 2; execs++) {
        launch(kernel, 1);
        pid_t child = fork();
        if (child == 0 && execs)
            execlp("true", "true", NULL);
        if (child == 0)
            exit(execs);
        check_exits_cleanly(child);
        EQUAL(first_int(buffer), execs + 1);
    }
}

TEST_ON(POCL, opencl_in_a_forked_child_never_hangs) {
    /* A driver's threads are gone in the child, so natively it does hang. */
    if (!proxied)
        return;
    cl_mem buffer = buffer_of(&(int){7}, 4);
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        int seen = 0;
        cl_int error = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &seen, NO_EVENTS);
        clFinish(queue);
        clReleaseMemObject(buffer);
        exit(error == CL_SUCCESS && seen != 7);
    }
    check_exits_cleanly(child);
    EQUAL(first_int(buffer), 7);
}

static cl_mem kept_until_exit;

static void use_and_release(void) {
    printf("%d\n", first_int(kept_until_exit));
    OK(clReleaseMemObject(kept_until_exit));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    if (failures)
        _exit(1);
}

/* Registered before the ICD is loaded, the handler runs after any that the ICD might register. */
ROLE(use_opencl_from_atexit) {
    atexit(use_and_release);
    open_device();
    kept_until_exit = buffer_of(&(int){42}, 4);
}

ROLE(copy_stdin_to_stdout) {
    open_device();
    char line[256];
    while (fgets(line, sizeof line, stdin))
        fputs(contents(buffer_of(line, strlen(line) + 1)), stdout);
}

static void exit_with_signal_number(int number) {
    _exit(number);
}

ROLE(exit_on_a_signal) {
    open_device();
    int handled[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1};
    for (size_t i = 0; i < COUNT(handled); i++)
        signal(handled[i], exit_with_signal_number);
    puts("ready");
    for (;;)
        pause();
}
