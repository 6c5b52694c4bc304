/* Blocking TCP sockets on loopback. */
#pragma once
#include "measure.h"
#include <arpa/inet.h>
#include <netinet/tcp.h>

/* A `buffer` of 0 leaves the size of the socket's buffers to the kernel. */
static inline int new_socket(int buffer) {
    int on = 1, fd = socket(AF_INET, SOCK_STREAM, 0);
    MUST(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
    if (buffer) {
        MUST(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer) == 0);
        MUST(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer, sizeof buffer) == 0);
    }
    return fd;
}

static inline struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
}

/* Listens on a free port, and prints it. */
static inline int listen_and_announce(int buffer) {
    struct sockaddr_in address = loopback(0);
    socklen_t length = sizeof address;
    int fd = new_socket(buffer);
    MUST(bind(fd, (struct sockaddr *)&address, length) == 0 && listen(fd, 64) == 0);
    MUST(getsockname(fd, (struct sockaddr *)&address, &length) == 0);
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return fd;
}

static inline int accept_from(int listener) {
    int on = 1, fd = accept(listener, NULL, NULL);
    MUST(fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
    return fd;
}

static inline int connect_to(int port, int buffer) {
    struct sockaddr_in address = loopback(port);
    int fd = new_socket(buffer);
    MUST(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

static inline bool send_all(int fd, const char *bytes, size_t size) {
    for (ssize_t sent; size; bytes += sent, size -= sent)
        if ((sent = send(fd, bytes, size, MSG_NOSIGNAL)) <= 0)
            return false;
    return true;
}

static inline bool receive_all(int fd, char *bytes, size_t size) {
    for (ssize_t received; size; bytes += received, size -= received)
        if ((received = recv(fd, bytes, size, 0)) <= 0)
            return false;
    return true;
}
