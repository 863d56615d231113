/* The TCP connections over which a job starts from a unique id. Deadlines are times of clock_ns. */
#ifndef BOOTSTRAP_UNIQUE_ID_SOCKETS_H
#define BOOTSTRAP_UNIQUE_ID_SOCKETS_H

#include <netinet/in.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} socket_address_t;

typedef struct {
  char text[INET6_ADDRSTRLEN + 16];
} address_text_t;

address_text_t socket_address_text(const socket_address_t *address);

/* Listens on a free port of this interface. An empty name means the one that the host's name
 * resolves to, or loopback if there is none. Returns a status. */
int socket_listen(const char *interface, socket_address_t *address, int *listener);

/* These two return a socket, or -1 with errno set. */
int socket_accept(int listener);
int socket_connect(const socket_address_t *address, uint64_t deadline);

/* Whether anything happened on these sockets before the deadline. */
bool sockets_await(struct pollfd *sockets, int count, uint64_t deadline);

/* These two move all the bytes. They return 0 or an errno value: ETIMEDOUT after the deadline, and
 * ECONNRESET if the other end has closed. */
int socket_write(int socket, const void *bytes, size_t size, uint64_t deadline);
int socket_read(int socket, void *bytes, size_t size, uint64_t deadline);

#endif
