/* A slow or narrow link to a loopback port, which needs no privilege and no help from the kernel.
 *
 *     link PORT ROUND_TRIP_SECONDS BITS_PER_SECOND
 *
 * Prints its own port. All connections share the rate, in each direction; 0 means no limit.
 */
#include "tcp.h"
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>

#define PACKET (64 << 10)
#define SLOTS 256
#define NARROW_BUFFER (128 << 10)
/* A narrow link makes up for this much of a late wake-up, so that its rate is exact. */
#define CATCH_UP 1e-3

static double delay, bytes_per_second;
/* Timers wake late, so a delay is waited out by polling where cores are spare. */
static bool spin;

struct direction {
    pthread_mutex_t lock;
    double free_at;
};

struct packet {
    double due;
    size_t size;
    char bytes[PACKET];
};

struct flow {
    int source, sink;
    struct direction *direction;
    struct packet packets[SLOTS];
};

/* When bytes that enter the link now will leave it. */
static double arrival(struct direction *direction, size_t size) {
    if (!bytes_per_second)
        return now() + delay;
    pthread_mutex_lock(&direction->lock);
    double sent = fmax(direction->free_at, now() - CATCH_UP) + size / bytes_per_second;
    direction->free_at = sent;
    pthread_mutex_unlock(&direction->lock);
    return sent + delay;
}

/* Waits for input, but not beyond the time of the next packet. An `fd` of -1 never has input. */
static bool has_input(int fd, const struct packet *next) {
    double wait = next && !spin ? fmax(next->due - now(), 0) : 0;
    struct timespec timeout = {(time_t)wait, fmod(wait, 1) * 1e9};
    return ppoll(&(struct pollfd){fd, POLLIN, 0}, 1, next ? &timeout : NULL, NULL) > 0;
}

static void *carry(void *argument) {
    struct flow *flow = argument;
    /* A narrow link holds next to nothing, so that senders feel it at once. */
    size_t slots = bytes_per_second && !delay ? 1 : SLOTS, taken = 0, delivered = 0;
    for (bool open = true; open || delivered < taken;) {
        struct packet *next = delivered < taken ? &flow->packets[delivered % slots] : NULL;
        if (next && next->due <= now()) {
            if (!send_all(flow->sink, next->bytes, next->size))
                break;
            delivered++;
        } else if (has_input(open && taken - delivered < slots ? flow->source : -1, next)) {
            struct packet *packet = &flow->packets[taken % slots];
            ssize_t size = recv(flow->source, packet->bytes, PACKET, 0);
            if ((open = size > 0)) {
                packet->size = size;
                packet->due = arrival(flow->direction, size);
                taken++;
            }
        }
    }
    shutdown(flow->sink, SHUT_WR);
    close(flow->source);
    close(flow->sink);
    free(flow);
    return NULL;
}

static void start_flow(int source, int sink, struct direction *direction) {
    struct flow *flow = allocate(sizeof *flow);
    flow->source = dup(source), flow->sink = dup(sink), flow->direction = direction;
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, carry, flow) == 0 && pthread_detach(thread) == 0);
}

int main(int argc, char **argv) {
    static struct direction up = {PTHREAD_MUTEX_INITIALIZER, 0}, down = {PTHREAD_MUTEX_INITIALIZER, 0};
    if (argc != 4)
        FAIL("usage: link PORT ROUND_TRIP_SECONDS BITS_PER_SECOND");
    delay = atof(argv[2]) / 2;
    bytes_per_second = atof(argv[3]) / 8;
    spin = !bytes_per_second && sysconf(_SC_NPROCESSORS_ONLN) >= 8;
    prctl(PR_SET_TIMERSLACK, 1);

    int buffer = bytes_per_second ? NARROW_BUFFER : 0;
    for (int listener = listen_and_announce(buffer);;) {
        int client = accept_from(listener), server = connect_to(atoi(argv[1]), buffer);
        start_flow(client, server, &up);
        start_flow(server, client, &down);
        close(client);
        close(server);
    }
}
