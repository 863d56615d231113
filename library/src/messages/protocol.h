/* The operations that packets hold. Each is followed by its payload, padded to 8 bytes. */
#ifndef MESSAGES_PROTOCOL_H
#define MESSAGES_PROTOCOL_H

#include <slabshmem/arch/portable.h>
#include <stdatomic.h>

#include "bootstrap/network.h"

enum {
  MOST_PAYLOAD = PACKET_BYTES - 64,
  MOST_DEVICE_BULK_BYTES = 1 << 20 /* of one bulk transfer, if its target is device memory */
};

typedef enum {
  OP_PUT,      /* the data */
  OP_GET,      /* a reply_t */
  OP_ATOMIC,   /* an atomic_t */
  OP_FETCH,    /* an atomic_t and a reply_t */
  OP_QUIET,    /* a reply_t */
  OP_STATE,    /* a reply_t */
  OP_STALL,    /* a reply_t */
  OP_BULK_PUT, /* nothing */
  OP_BULK_GET
} op_kind_t;

typedef struct {
  uint64_t key, offset;
  uint32_t size;
  uint16_t kind;
  uint16_t tag; /* of a bulk transfer */
} op_t;

/* Says where a reply goes. The target echoes it in front of the data, so its addresses are only
 * ever used by the PE that asked. */
typedef struct {
  void *dest;
  atomic_size_t *awaited; /* counted down on arrival, unless NULL */
  size_t size;
} reply_t;

static inline size_t padded(size_t size) { return shmemi_round_up(size, sizeof(uint64_t)); }

#endif
