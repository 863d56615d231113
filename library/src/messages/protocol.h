/* The operations that packets hold. Each is followed by its payload, padded to 8 bytes. */
#ifndef MESSAGES_PROTOCOL_H
#define MESSAGES_PROTOCOL_H

#include <slabshmem/arch/portable.h>
#include <stdatomic.h>

#include "bootstrap/network.h"

enum {
  MOST_PAYLOAD = PACKET_BYTES - 64,
  /* Above this, a bulk transfer's extra round trip costs less than copying through packets. */
  MOST_PACKED = 4 * MOST_PAYLOAD,
  MOST_BULK_BYTES = 1 << 20,
  /* A segment is registered with the network card in chunks of this size, counted from its base. */
  CHUNK_BYTES = 2 << 20,
  /* Both ends start their halves of bulk transfers in the order of the operations. */
  TAG_BULK_PUT = FIRST_BULK_TAG,
  TAG_BULK_GET
};

typedef enum {
  OP_PUT,       /* the data */
  OP_GET,       /* a reply_t */
  OP_ATOMIC,    /* an atomic_t */
  OP_FETCH,     /* an atomic_t and a reply_t */
  OP_QUIET,     /* a reply_t */
  OP_STATE,     /* a reply_t */
  OP_STALL,     /* a reply_t */
  OP_KEY,       /* a reply_t, for the grant_t of a chunk */
  OP_REVOKE,    /* a reply_t, once the key to the sender's chunk is out of use */
  OP_BULK_PUT,  /* nothing: the data travels beside the packets */
  OP_BULK_MORE, /* the same for a put's later pieces, which need not wait for the earlier ones */
  OP_BULK_GET
} op_kind_t;

typedef struct {
  uint64_t key, offset;
  uint32_t size;
  uint32_t kind;
} op_t;

/* Says where a reply goes. The target echoes it in front of the data, so its addresses are only
 * ever used by the PE that asked. */
typedef struct {
  void *dest;
  atomic_size_t *awaited; /* counted down on arrival, unless NULL */
  size_t size;
} reply_t;

/* Unless the answer is ASK_AGAIN, an OP_REVOKE follows when the chunk's pages change. */
typedef struct {
  enum { GRANT_ASK_AGAIN, GRANT_REFUSED, GRANT_GIVEN } answer;
  uint64_t address;
  net_key_t key;
} grant_t;

static inline size_t padded(size_t size) { return shmemi_round_up(size, sizeof(uint64_t)); }

#endif
