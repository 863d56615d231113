/* Blocks that PEs give up one by one. Each PE announces its releases in the heap's next collective
 * call. All count the same announcements, so all free a block at the same moment. */
#ifndef MEMORY_HEAP_RELEASES_H
#define MEMORY_HEAP_RELEASES_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/offset_map.h"
#include "team/barrier.h"

struct shmemi_heap;

typedef struct {
  pthread_mutex_t lock; /* over the list, which any thread may add to */
  void **unannounced;
  size_t capacity;
  atomic_size_t count;
  offset_map_t tallies; /* by offset: twice the PEs that released it, plus 1 if this one did */
} releases_t;

void releases_add(releases_t *releases, const char *routine, void *block);

static inline bool releases_are_waiting(releases_t *releases) {
  return atomic_load_explicit(&releases->count, memory_order_relaxed) != 0;
}

/* Collective. Needs the heap's lock. */
void releases_settle(struct shmemi_heap *heap, call_t call);

/* Ends the job if some PE has released the block, which then must not be freed or resized. */
void releases_forbid(const releases_t *releases, const char *routine, size_t offset);

void releases_clear(releases_t *releases);

#endif
