#include "queue/batching.h"

#include "copy/parallel_copy.h"

enum { LARGEST_BATCH = 1 << 20, LARGEST_PIECE = 32 << 10, LARGEST_CHUNK = 4 << 20 };

int batcher_open(batcher_t *batcher, size_t capacity, bool has_gpu, void *stream) {
  batcher->batch_bytes = shmemi_min(capacity / 4, LARGEST_BATCH);
  batcher->piece_bytes = shmemi_min(batcher->batch_bytes / 4, LARGEST_PIECE);
  batcher->chunk_bytes = shmemi_min(capacity / 4, LARGEST_CHUNK);
  return ring_open(&batcher->ring, capacity, batcher->batch_bytes, has_gpu, stream);
}

void batcher_submit(batcher_t *batcher) {
  transfer_t batch = batcher->batch;
  if (!batch.count) return;
  batcher->batch.count = 0;
  if (batch.count == 1) {
    size_t used = batch.size;
    batch.count = 0;
    batch.staged += batcher->pieces[0].offset;
    batch.size = batcher->pieces[0].size;
    batch.remote = batcher->pieces[0].address;
    batch.dest = batcher->dests[0];
    ring_submit(&batcher->ring, batch, used);
    return;
  }
  size_t piece_bytes = batch.count * sizeof *batcher->pieces;
  size_t dest_bytes = batch.is_get ? batch.count * sizeof *batcher->dests : 0;
  memcpy(batch.staged + batch.size, batcher->pieces, piece_bytes);
  memcpy(batch.staged + batch.size + piece_bytes, batcher->dests, dest_bytes);
  ring_submit(&batcher->ring, batch, batch.size + piece_bytes + dest_bytes);
}

ALWAYS_INLINE char *pack(batcher_t *batcher, endpoint_t remote, size_t size, bool is_get) {
  if (!batcher_joins(batcher, remote, size, is_get)) {
    batcher_submit(batcher);
    batcher->batch = (transfer_t){remote.engine, is_get,
                                  .staged = ring_reserve(&batcher->ring, batcher->batch_bytes)};
  }
  return batcher_add_piece(batcher, remote, size);
}

static void submit_chunks(batcher_t *batcher, endpoint_t remote, char *buffer, size_t size,
                          bool is_get) {
  batcher_submit(batcher);
  for (size_t done = 0; done < size; done += batcher->chunk_bytes) {
    size_t length = shmemi_min(batcher->chunk_bytes, size - done);
    transfer_t chunk = {remote.engine,
                        is_get,
                        ring_reserve(&batcher->ring, length),
                        length,
                        .remote = remote.address + done,
                        .dest = buffer + done};
    if (!is_get) parallel_copy(chunk.staged, buffer + done, length);
    ring_submit(&batcher->ring, chunk, length);
  }
}

void batcher_put(batcher_t *batcher, endpoint_t dest, const void *source, size_t size) {
  if (size > batcher->piece_bytes)
    submit_chunks(batcher, dest, (char *)source, size, false);
  else if (size >= LEAST_STREAMED && dest.engine == ENGINE_GPU)
    stream_copy(pack(batcher, dest, size, false), source, size);
  else
    memcpy(pack(batcher, dest, size, false), source, size);
}

void batcher_get(batcher_t *batcher, void *dest, endpoint_t source, size_t size) {
  if (size > batcher->piece_bytes) {
    submit_chunks(batcher, source, dest, size, true);
  } else {
    pack(batcher, source, size, true);
    batcher->dests[batcher->batch.count - 1] = dest;
  }
}
