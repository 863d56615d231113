/* Blocks that PEs give up one by one, with shmemx_heap_release. Each PE announces its releases in
 * the heap's next collective call. All PEs count the same announcements, so all free a block in the
 * same call. */
#ifndef MEMORY_HEAP_RELEASES_H
#define MEMORY_HEAP_RELEASES_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/offset_map.h"
#include "team/barrier.h"

struct shmemi_heap;

typedef struct {
  pthread_mutex_t lock; /* over the list of unannounced blocks, which any thread may add to */
  void **unannounced;
  size_t capacity;
  atomic_size_t count;
  /* For each offset: twice the number of PEs that have released it, plus 1 if this PE has. */
  offset_map_t tallies;
} releases_t;

/* Each call that returns int gives success or one of the heap's fatal statuses. */
int releases_add(releases_t *releases, void *block);

static inline bool releases_are_waiting(releases_t *releases) {
  return atomic_load_explicit(&releases->count, memory_order_relaxed) != 0;
}

/* Collective. Needs the heap's lock. */
int releases_settle(struct shmemi_heap *heap, call_t call);

/* Fails if some PE has released the block, which then must not be freed or resized. */
int releases_check_none(const releases_t *releases, size_t offset);

void releases_clear(releases_t *releases);

#endif
