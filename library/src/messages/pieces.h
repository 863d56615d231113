/* How one piece of a transfer travels: by a one-sided call, in a packet, or in bulk beside one. Its
 * bytes stay in the program's buffer if the network may use that. Nothing here waits, and all of it
 * runs under transfers_lock. */
#ifndef MESSAGES_PIECES_H
#define MESSAGES_PIECES_H

#include "bootstrap/network.h"
#include "messages/transfers.h"

typedef struct piece {
  struct piece *next;
  transfer_t *transfer;
  size_t offset, size;

  char *bytes;             /* in memory that the CPU reaches */
  pinned_buffer_t *pinned; /* holds them, if the program's buffer is device memory */
  ticket_t copied;         /* the GPU's copy to or from there */
  net_transfer_t moving;
  atomic_size_t replies;
  bool is_lendable; /* the network may use the bytes in place */
  bool is_staged;   /* it has a copy of them instead */
  bool is_moving;
} piece_t;

/* False leaves a cause. pieces_close_pool follows in either case. */
bool pieces_open_pool(void);
void pieces_close_pool(void);

/* Gives the transfer's next piece, or NULL for now. */
piece_t *piece_prepare(transfer_t *transfer);
/* Each of these is called in turn until it returns true. */
bool piece_launch(piece_t *piece);
bool piece_poll(piece_t *piece);
void piece_free(piece_t *piece);

#endif
