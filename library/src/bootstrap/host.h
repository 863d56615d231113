/* Tells which processes run on one machine, and which of those can hand files to each other. */
#ifndef BOOTSTRAP_HOST_H
#define BOOTSTRAP_HOST_H

#include <stdint.h>

typedef struct {
  uint64_t machine; /* a digest of the host's name and of its kernel's boot id */
  uint64_t network; /* the network namespace, within which nameless sockets reach each other */
  uint64_t user;
} host_t;

host_t host_identify(void);

#endif
