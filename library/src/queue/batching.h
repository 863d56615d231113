/* Turns a queue's copies into transfers of its ring: small ones are packed into batches, and large
 * ones are cut into chunks. */
#ifndef QUEUE_BATCHING_H
#define QUEUE_BATCHING_H

#include "copy/copy_once.h"
#include "queue/ring.h"

enum {
  MOST_PIECES = 4096, /* the scatter compares all pairs */
  LEAST_STREAMED = 1024,
  PIECE_ALIGNMENT = 16,
  PIECE_RECORD = sizeof(gpu_piece_t) + sizeof(void *)
};

typedef struct {
  char *address;
  engine_t engine;
} endpoint_t;

typedef struct {
  ring_t ring;
  size_t batch_bytes, piece_bytes, chunk_bytes;
  transfer_t batch; /* the one being filled, if its count is not 0 */
  gpu_piece_t pieces[MOST_PIECES];
  void *dests[MOST_PIECES]; /* of gets */
  uint64_t padding;         /* so far, for the report */
} batcher_t;

/* It starts as zeros. Returns a status. ring_close undoes it, also after a failure. */
int batcher_open(batcher_t *batcher, size_t capacity, bool has_gpu, void *stream);

void batcher_put(batcher_t *batcher, endpoint_t dest, const void *source, size_t size);
void batcher_get(batcher_t *batcher, void *dest, endpoint_t source, size_t size);
/* Starts the batch that is being filled. */
void batcher_submit(batcher_t *batcher);

static inline size_t room_for(endpoint_t remote, size_t size) {
  return shmemi_round_up((uintptr_t)remote.address % PIECE_ALIGNMENT + size, PIECE_ALIGNMENT);
}

/* Whether the copy fits into the current batch, so that it starts no transfer. */
ALWAYS_INLINE bool batcher_joins(const batcher_t *batcher, endpoint_t remote, size_t size,
                                 bool is_get) {
  const transfer_t *batch = &batcher->batch;
  return batch->count && batch->count < MOST_PIECES && batch->engine == remote.engine &&
         batch->is_get == is_get && size <= batcher->piece_bytes &&
         batch->size + room_for(remote, size) + (batch->count + (size_t)1) * PIECE_RECORD <=
             batcher->batch_bytes;
}

/* Adds a piece that fits to the batch, and returns its place in the payload. */
ALWAYS_INLINE char *batcher_add_piece(batcher_t *batcher, endpoint_t remote, size_t size) {
  transfer_t *batch = &batcher->batch;
  size_t offset = batch->size + (uintptr_t)remote.address % PIECE_ALIGNMENT;
  size_t room = room_for(remote, size);
  batcher->pieces[batch->count++] = (gpu_piece_t){remote.address, (uint32_t)offset, (uint32_t)size};
  batch->size += room;
  batcher->padding += room - size;
  return batch->staged + offset;
}

#endif
