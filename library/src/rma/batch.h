/* A batch delays small puts and atomics that return nothing. It prefetches each one's target and
 * applies it a few calls later, in order, so that their cache misses overlap. Any thread may add to
 * a batch or apply it. A task applies what a program leaves behind for a few milliseconds. */
#ifndef RMA_BATCH_H
#define RMA_BATCH_H

#include "route/route.h"

enum { LARGEST_BATCHED_PUT = 48 };

typedef struct batch batch_t;

/* An atomic's operation and width, small enough to be passed in one register. */
typedef struct {
  uint8_t op, width;
} atomic_kind_t;

/* Returns NULL if too many are open, or if the task cannot run. */
batch_t *batch_open(void);
/* Applies what is left. Whatever another thread still adds is then applied at once. */
void batch_close(batch_t *batch);
/* Ends the task, once all batches are closed. */
void batches_stop(void);

/* The target is mapped host memory. */
void batch_put(batch_t *batch, char *target, const void *source, size_t size);
void batch_atomic(batch_t *batch, char *target, uint64_t value, atomic_kind_t kind);

ALWAYS_INLINE bool batches_are_open(void) {
  return __builtin_expect(
      atomic_load_explicit(&transport_pending, memory_order_relaxed) & PENDING_BATCHES, 0);
}

/* Applies the batches that hold operations of the calling thread, and `also`, which may be NULL. */
void batches_apply_own(const batch_t *also);
void batches_apply_all(void);

#endif
