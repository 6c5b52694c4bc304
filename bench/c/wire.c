/* The floor under any remote call: what raw TCP does between two processes.
 *
 *     wire serve                  prints its port
 *     wire ping PORT SECONDS      the round trip of 64 bytes
 *     wire stream PORT SECONDS    the bandwidth each way
 */
#include "tcp.h"

#define MESSAGE 64
#define STREAM (8 << 20)

static char bytes[STREAM];
static int peer;

/* The sizes of what follows the request, and of the answer. */
union request {
    struct {
        uint32_t upload, download;
    };
    char bytes[MESSAGE];
};

static void serve(void) {
    for (int listener = listen_and_announce(0);; close(peer)) {
        peer = accept_from(listener);
        union request request;
        while (receive_all(peer, request.bytes, MESSAGE) && request.upload <= STREAM &&
               request.download <= STREAM && receive_all(peer, bytes, request.upload))
            send_all(peer, bytes, request.download);
    }
}

static void exchange(uint32_t upload, uint32_t download) {
    union request request = {.bytes = {0}};
    request.upload = upload, request.download = download;
    MUST(send_all(peer, request.bytes, MESSAGE) && send_all(peer, bytes, upload));
    MUST(receive_all(peer, bytes, download));
}

static void ping(void) {
    exchange(0, MESSAGE);
}

static void upload(void) {
    exchange(STREAM, MESSAGE);
}

static void download(void) {
    exchange(0, STREAM);
}

int main(int argc, char **argv) {
    if (argc == 2 && !strcmp(argv[1], "serve"))
        serve();
    if (argc != 4)
        FAIL("usage: wire serve | wire ping|stream PORT SECONDS");
    peer = connect_to(atoi(argv[2]), 0);
    double budget = atof(argv[3]);
    if (!strcmp(argv[1], "ping")) {
        printf("ping %.2f us\n", median_seconds(ping, budget) * 1e6);
    } else {
        printf("write %.5f GB/s\n", STREAM / median_seconds(upload, budget) / 1e9);
        printf("read %.5f GB/s\n", STREAM / median_seconds(download, budget) / 1e9);
    }
    return 0;
}
