/* Times a launch and a small read on one queue while another thread moves bulk data on another.
 *
 *     overtake MEBIBYTES SECONDS
 */
#include "device.h"
#include <pthread.h>
#include <stdatomic.h>

static size_t size;
static uint64_t *sent, *received;
static cl_mem bulk;
static cl_command_queue bulk_queue;
static double budget, transfer_seconds;
static atomic_bool finished;

static void there_and_back(void) {
    sent[0]++;
    OK(clEnqueueWriteBuffer(bulk_queue, bulk, CL_TRUE, 0, size, sent, NO_EVENTS));
    OK(clEnqueueReadBuffer(bulk_queue, bulk, CL_TRUE, 0, size, received, NO_EVENTS));
}

static void *move_bulk(void *unused) {
    double start = now();
    int transfers = 0;
    for (; !transfers || now() < start + budget; transfers += 2)
        there_and_back();
    transfer_seconds = (now() - start) / transfers;
    finished = true;
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 3)
        FAIL("usage: overtake MEBIBYTES SECONDS");
    size = (size_t)atoi(argv[1]) << 20, budget = atof(argv[2]);
    open_device();
    open_counter(build(ADD_SOURCE));
    bulk_queue = CREATE(clCreateCommandQueue, context, device, 0);
    bulk = new_buffer(size), sent = allocate(size), received = allocate(size);
    for (size_t i = 0; i < size / sizeof *sent; i++)
        sent[i] = random_word(i);
    there_and_back();
    launch_read();

    static double samples[MAX_SAMPLES];
    int n = 0;
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, move_bulk, NULL) == 0);
    do {
        /* Without a pause, a burst of calls between two transfers would outnumber those held up. */
        usleep(500);
        double start = now();
        launch_read();
        samples[n++] = now() - start;
    } while (!finished && n < MAX_SAMPLES);
    MUST(pthread_join(thread, NULL) == 0);
    if (memcmp(sent, received, size))
        FAIL("the data differs");

    qsort(samples, n, sizeof *samples, by_value);
    printf("median %.1f us\np99 %.1f us\n", samples[n / 2] * 1e6, samples[n * 99 / 100] * 1e6);
    printf("transfer %.1f us\n", transfer_seconds * 1e6);
    return 0;
}
