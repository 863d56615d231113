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
  /* If that revokes a key: the key, and the flush of the calls that have used it. */
  bool is_flushing;
  void *key;
  net_transfer_t flush;
} sender_t;

/* Returns false if it must wait. It is then called again, before any later one. */
bool operation_apply(sender_t *sender, const op_t *op);
/* With its payload. */
size_t operation_bytes(const op_t *op);

/* Starts the copy of a put's bytes, and gives their buffer back. */
void operation_write_to_gpu(pinned_buffer_t *buffer, void *dest, size_t size,
                            ticket_t *latest_write);

/* Also releases the packet. */
void replies_deliver(packet_t packet);

#endif
