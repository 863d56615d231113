/* Hands file descriptors between the PEs of a node, over sockets that have no name in any folder.
 */
#ifndef BOOTSTRAP_FD_PASSING_H
#define BOOTSTRAP_FD_PASSING_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  uint32_t length;
  char name[12];
} fd_address_t;

/* All of these leave a cause when they fail. */
bool fd_passing_open(fd_address_t *own);

/* A file of -1 tells the receiver that there is none. Tags tell the parcels on their way apart. */
void fd_send(const fd_address_t *to, uint64_t tag, int file);
/* Waits for the parcel with this tag. Returns its file, or -1. */
int fd_receive(uint64_t tag);

#endif
