/* Collectives that travel in messages: between nodes, for kernels that hand theirs to the host, and
 * on buffers that the other PEs cannot read. Each PE reads and writes only its own buffers. */
#ifndef COLLECTIVES_BY_MESSAGES_H
#define COLLECTIVES_BY_MESSAGES_H

#include <slabshmem/collectives/arguments.h>

#include "collectives/combine.h"
#include "collectives/exchange.h"

/* Picks the algorithm. Returns an alltoallv's status, with a cause. */
int collective_by_messages(team_t *team, call_t call, const caller_t *caller,
                           const shmemi_collective_t *args, const combine_t *combine);

/* The rest are the algorithms. Their buffers are apart, or in one of the layouts in place. They
 * finish their messages. */

/* Up to this many PEs all talk to each other at once. */
enum { RADIX = 8 };

static inline bool is_one_group(const exchange_t *exchange) {
  const leaders_t *leaders = exchange->team->leaders;
  return !leaders || (leaders->most == 1 && exchange->size <= RADIX);
}

/* Where the blocks for or from each rank lie in a buffer. */
typedef struct {
  buffer_t buffer;
  size_t stride, size;
  const size_t *starts; /* in place of those two, if not NULL; the last one is the end */
} blocks_t;

static inline buffer_t block_of(blocks_t blocks, int rank) {
  return buffer_at(blocks.buffer,
                   blocks.starts ? blocks.starts[rank] : (size_t)rank * blocks.stride);
}

static inline size_t block_size(blocks_t blocks, int rank) {
  return blocks.starts ? blocks.starts[rank + 1] - blocks.starts[rank] : blocks.size;
}

void broadcast_in_tree(exchange_t *exchange, buffer_t dest, buffer_t source, size_t size, int root);
void gather_by_doubling(exchange_t *exchange, buffer_t dest, buffer_t source, size_t size);
void gather_in_ring(exchange_t *exchange, blocks_t dest, buffer_t source);
void alltoall_by_doubling(exchange_t *exchange, buffer_t dest, buffer_t source, size_t size);
void alltoall_in_pairs(exchange_t *exchange, blocks_t dest, blocks_t source);

typedef struct {
  buffer_t dest, source;
  size_t size; /* of dest */
  const combine_t *combine;
  shmemi_delivery_t delivery;
} reduction_t;

void reduce_after_gathering(exchange_t *exchange, reduction_t reduction);
/* These two are not for scans, and the other two only for those. */
void reduce_in_lanes(exchange_t *exchange, reduction_t reduction);
void reduce_and_pick(exchange_t *exchange, reduction_t reduction);
void scan_in_chain(exchange_t *exchange, reduction_t reduction);
void scan_by_doubling(exchange_t *exchange, reduction_t reduction);

/* What a pipeline passes on at a time. */
enum { STAGE_BYTES = 512 << 10 };

/* What the first step of a chain does, which starts at this rank and rises. */
static inline unsigned first_step_of_chain(const exchange_t *exchange, int head) {
  return exchange->size != 2 ? 0 : exchange->rank == head ? SENDS_BACK : HEARS_NEXT;
}

#endif
