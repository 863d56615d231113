/* What the server does for each operation and each reply. All of it runs under the server's lock.
 */
#ifndef MESSAGES_OPERATIONS_H
#define MESSAGES_OPERATIONS_H

#include "messages/protocol.h"
#include "route/route.h"

typedef struct {
  int pe;
  ticket_t *latest_write; /* of its puts to device memory */
  /* What the GPU is doing for its current operation. */
  pinned_buffer_t *read;
  bool has_atomic;
} sender_t;

/* Returns false if it must wait for the GPU. It is then called again, before any later one. */
bool operation_apply(sender_t *sender, const op_t *op);
/* With its payload. */
size_t operation_bytes(const op_t *op);

/* Also releases the packet. */
void replies_deliver(packet_t packet);

#endif
