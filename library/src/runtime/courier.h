/* Hands file descriptors between the PEs of a node, over sockets that have no name in any folder.
 */
#ifndef RUNTIME_COURIER_H
#define RUNTIME_COURIER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  uint32_t length;
  char name[12];
} courier_address_t;

/* All of these leave a cause when they fail. */
bool courier_open(courier_address_t *own);

/* A file of -1 tells the receiver that there is none. Tags tell the parcels on their way apart. */
void courier_send(const courier_address_t *to, uint64_t tag, int file);
/* Waits for the parcel with this tag. Returns its file, or -1. */
int courier_receive(uint64_t tag);

#endif
