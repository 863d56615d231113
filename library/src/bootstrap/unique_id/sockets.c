#include "bootstrap/unique_id/sockets.h"

#include <errno.h>
#include <ifaddrs.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <shmemx.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/wait.h"

enum { FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK };

static socklen_t length_of(const struct sockaddr *address) {
  return address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

address_text_t socket_address_text(const socket_address_t *address) {
  char host[INET6_ADDRSTRLEN] = "?";
  char port[8] = "?";
  address_text_t out;
  getnameinfo(&address->any, length_of(&address->any), host, sizeof host, port, sizeof port,
              NI_NUMERICHOST | NI_NUMERICSERV);
  snprintf(out.text, sizeof out.text, "%s port %s", host, port);
  return out;
}

static int close_with(int socket, int error) {
  close(socket);
  errno = error;
  return -1;
}

/* Returns a socket and fills in the port, or returns -1 with errno set. */
static int listen_at(const struct sockaddr *wanted, socket_address_t *address) {
  socklen_t length = sizeof *address;
  int listener = socket(wanted->sa_family, SOCK_STREAM | FLAGS, 0);
  if (listener < 0) return -1;
  if (bind(listener, wanted, length_of(wanted)) == 0 && listen(listener, SOMAXCONN) == 0 &&
      getsockname(listener, &address->any, &length) == 0)
    return listener;
  return close_with(listener, errno);
}

/* A link-local address means nothing to another host without that host's own interface number. */
static bool is_usable(const struct sockaddr *address, int family) {
  if (!address || address->sa_family != family) return false;
  const socket_address_t *typed = (const void *)address;
  return family == AF_INET || !IN6_IS_ADDR_LINKLOCAL(&typed->v6.sin6_addr);
}

static const int FAMILIES[] = {AF_INET, AF_INET6}; /* in order of preference */

static int listen_on_interface(const char *name, socket_address_t *address) {
  struct ifaddrs *all;
  int listener = -1;
  int error = ENODEV;
  if (getifaddrs(&all) != 0) return -1;
  for (int i = 0; i < 2; i++)
    for (const struct ifaddrs *one = all; one && listener < 0; one = one->ifa_next) {
      if (strcmp(one->ifa_name, name) != 0 || !is_usable(one->ifa_addr, FAMILIES[i])) continue;
      listener = listen_at(one->ifa_addr, address);
      error = errno;
    }
  freeifaddrs(all);
  errno = error;
  return listener;
}

static int listen_on_host_name(socket_address_t *address) {
  char name[HOST_NAME_MAX + 1] = "";
  struct addrinfo *all;
  int listener = -1;
  gethostname(name, sizeof name - 1);
  if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &all) == 0) {
    for (int i = 0; i < 2; i++)
      for (const struct addrinfo *one = all; one && listener < 0; one = one->ai_next)
        if (is_usable(one->ai_addr, FAMILIES[i])) listener = listen_at(one->ai_addr, address);
    freeaddrinfo(all);
  }
  socket_address_t loopback = {.v4 = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
  return listener >= 0 ? listener : listen_at(&loopback.any, address);
}

int socket_listen(const char *interface, socket_address_t *address, int *listener) {
  *listener = interface[0] ? listen_on_interface(interface, address) : listen_on_host_name(address);
  if (*listener >= 0) return SHMEMX_SUCCESS;
  if (errno == ENODEV)
    return fail_because(SHMEMX_ERR_INVALID,
                        "ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME='%.80s' is no interface with an address",
                        interface);
  return fail_because(SHMEMX_ERR_SYSTEM, "cannot listen for the other PEs: %s", strerror(errno));
}

static int without_delay(int socket) {
  int on = 1;
  if (socket >= 0) setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return socket;
}

int socket_accept(int listener) { return without_delay(accept4(listener, NULL, NULL, FLAGS)); }

bool sockets_await(struct pollfd *sockets, int count, uint64_t deadline) {
  enum { MILLISECOND = 1000000, LONGEST_MS = 50 };
  for (uint64_t now; (now = clock_ns()) < deadline && !wait_ask_listener(now, true);) {
    uint64_t left = (deadline - now) / MILLISECOND + 1;
    if (poll(sockets, (nfds_t)count, left < LONGEST_MS ? (int)left : LONGEST_MS) > 0) return true;
  }
  return false;
}

static bool await_one(int socket, short events, uint64_t deadline) {
  return sockets_await(&(struct pollfd){socket, events}, 1, deadline);
}

int socket_connect(const socket_address_t *address, uint64_t deadline) {
  int error = ETIMEDOUT;
  socklen_t length = sizeof error;
  int own = socket(address->any.sa_family, SOCK_STREAM | FLAGS, 0);
  if (own < 0) return -1;
  if (connect(own, &address->any, length_of(&address->any)) != 0 && errno != EINPROGRESS)
    return close_with(own, errno);
  if (await_one(own, POLLOUT, deadline)) getsockopt(own, SOL_SOCKET, SO_ERROR, &error, &length);
  return error ? close_with(own, error) : without_delay(own);
}

static int move_all(int socket, char *bytes, size_t size, bool writes, uint64_t deadline) {
  while (size) {
    ssize_t moved = writes ? send(socket, bytes, size, MSG_NOSIGNAL) : recv(socket, bytes, size, 0);
    if (moved > 0) {
      bytes += moved;
      size -= (size_t)moved;
    } else if (moved == 0 || errno == EPIPE) {
      return ECONNRESET;
    } else if (errno != EAGAIN && errno != EINTR) {
      return errno;
    } else if (!await_one(socket, writes ? POLLOUT : POLLIN, deadline)) {
      return ETIMEDOUT;
    }
  }
  return 0;
}

int socket_write(int socket, const void *bytes, size_t size, uint64_t deadline) {
  return move_all(socket, (char *)bytes, size, true, deadline);
}

int socket_read(int socket, void *bytes, size_t size, uint64_t deadline) {
  return move_all(socket, bytes, size, false, deadline);
}
