/* A transfer is a put, get or atomic that cannot just be written into a packet. It travels in
 * pieces, several at a time, which any thread that serves messages moves on.
 *
 * Two lanes lead to each PE. In one, the transfers that somebody waits for take turns, a piece
 * each. In the other, the queued ones start in order. So no size holds up another thread. */
#ifndef MESSAGES_TRANSFERS_H
#define MESSAGES_TRANSFERS_H

#include "messages/unsettled.h"

typedef enum { TRANSFER_PUT, TRANSFER_GET, TRANSFER_POST, TRANSFER_FETCH } transfer_kind_t;

typedef struct transfer {
  transfer_kind_t kind;
  gpu_memory_t memory; /* of the buffer */
  place_t place;
  char *buffer; /* device memory only if it is a heap's, and the copy service serves messages */
  size_t size;
  atomic_t atomic;

  /* The rest start as zeros. */
  struct transfer *next;
  order_t order;
  size_t begun, ended; /* bytes */
  bool is_queued;
  atomic_bool is_done;
} transfer_t;

/* False leaves a cause. transfers_close follows in either case. */
bool transfers_open(void);
void transfers_close(void);

/* The caller keeps it until it is done. Its buffer is then free again, or holds the data, and a
 * write is in order before later operations. */
void transfer_start(transfer_t *transfer);
static inline bool transfer_is_done(const transfer_t *transfer) {
  return atomic_load_explicit(&transfer->is_done, memory_order_acquire);
}

/* Takes a copy. It waits only if 65,536 are queued already. */
void transfer_queue(const transfer_t *transfer);
/* How many have ever been queued, and whether the first so many are done. */
uint64_t transfers_queued(void);
bool transfers_have_ended(uint64_t count);
/* Waits for those that are queued now. */
void transfers_await(void);

/* Returns whether any has moved on. It does nothing while another thread is at it. */
bool transfers_advance(void);
bool transfers_are_active(void);

/* Keeps pieces from starting. */
void transfers_lock(void);
void transfers_unlock(void);

#endif
