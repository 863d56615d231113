/* A bounded ring of pinned memory, and the transfers that drain it in order: on the GPU's stream,
 * or on a worker thread where the other end is plain host memory. */
#ifndef QUEUE_RING_H
#define QUEUE_RING_H

#include <pthread.h>

#include "gpu/runtime/gpu.h"

enum { MOST_TRANSFERS = 256 };

typedef enum { ENGINE_GPU, ENGINE_WORKER } engine_t;

/* A run of the ring, and where it goes to or comes from. With a count it is a batch: its payload is
 * followed by that many pieces and, for a get, by as many addresses to deliver them to. */
typedef struct {
  engine_t engine;
  bool is_get;
  char *staged;
  size_t size; /* of the payload */
  uint32_t count;
  char *remote; /* without a count */
  char *dest;   /* without a count: where a get is delivered */
  uint64_t end; /* the ring's head after it */
} transfer_t;

typedef struct {
  char *bytes;
  size_t capacity;
  uint64_t head, tail; /* they only grow */
  size_t peak;         /* of the bytes in use */
  bool has_gpu;
  void *stream;
  char *scratch; /* on the device, for the batch that is being scattered */

  transfer_t transfers[MOST_TRANSFERS];
  gpu_event_t events[MOST_TRANSFERS];
  uint32_t submitted, retired;

  pthread_t worker;
  bool has_worker;
  atomic_bool is_closing;
  const transfer_t *for_worker[MOST_TRANSFERS];
  _Atomic uint32_t posted, finished; /* of those */
  uint32_t collected;

  int error; /* the first since the last ring_drain */
  char cause[256];
} ring_t;

/* The ring starts as zeros. largest_batch is in bytes. ring_close also follows a failure. */
int ring_open(ring_t *ring, size_t capacity, size_t largest_batch, bool has_gpu, void *stream);
void ring_close(ring_t *ring);

/* size free bytes in one piece, at most half the ring. Waits for them, and for a free transfer. */
char *ring_reserve(ring_t *ring, size_t size);
/* Starts a transfer that uses the first `used` bytes of the latest reservation. */
void ring_submit(ring_t *ring, transfer_t transfer, size_t used);

/* Whether a transfer would now go into a graph. */
bool ring_is_captured(const ring_t *ring);

void ring_await_worker(ring_t *ring);
void ring_retire_all(ring_t *ring);
/* Also reports, and forgets, the first error. */
int ring_drain(ring_t *ring);

#endif
