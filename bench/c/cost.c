/* Workloads that are watched from outside.
 *
 *     cost transfer MEBIBYTES | launches COUNT | busy SECONDS
 *
 * Each prints "ready" and waits for a line on stdin, then does its work, and so on until stdin closes.
 */
#include "device.h"

static double amount;

/* One array serves both ways, so the program's own memory is the size of the transfer. */
static void transfer(void) {
    size_t size = amount * (1 << 20), count = size / sizeof(uint64_t);
    uint64_t *words = allocate(size);
    cl_mem buffer = new_buffer(size);
    for (size_t i = 0; i < count; i++)
        words[i] = random_word(i);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, words, NO_EVENTS));
    memset(words, 0, size);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, words, NO_EVENTS));
    for (size_t i = 0; i < count; i++)
        if (words[i] != random_word(i))
            FAIL("word %zu differs", i);
}

/* One launch in a hundred has an event, so that a leak of events shows too. */
static void launches(void) {
    for (long i = 1; i <= amount; i++) {
        cl_event event;
        launch(counter, 1, i % 100 ? NULL : &event);
        if (i % 100 == 0)
            OK(clReleaseEvent(event));
        if (i % 10000 == 0)
            read_counter();
    }
    read_counter();
}

static void busy(void) {
    long count = 0;
    for (double end = now() + amount; now() < end; count += 1000)
        launch_thousand();
    printf("launches %ld launches\n", count);
}

int main(int argc, char **argv) {
    const char *name = argc == 3 ? argv[1] : "";
    void (*work)(void) = !strcmp(name, "transfer")   ? transfer
                         : !strcmp(name, "launches") ? launches
                         : !strcmp(name, "busy")     ? busy
                                                     : NULL;
    if (!work)
        FAIL("usage: cost transfer MEBIBYTES | launches COUNT | busy SECONDS");
    amount = atof(argv[2]);
    open_device();
    open_counter(build(ADD_SOURCE));
    launch_read();
    while (puts("ready"), getchar() != EOF)
        work();
    return 0;
}
