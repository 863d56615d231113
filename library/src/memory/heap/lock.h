/* A heap's lock is never held while a thread waits for other PEs, so calls that are not collective
 * can always take it. A collective call that lets go of it still keeps other collective calls out,
 * through is_waiting. */
#ifndef MEMORY_HEAP_LOCK_H
#define MEMORY_HEAP_LOCK_H

#include "memory/heap/heap.h"

static inline void heap_begin_call(heap_t *heap) {
  pthread_mutex_lock(&heap->lock);
  while (heap->is_waiting) pthread_cond_wait(&heap->wait_ended, &heap->lock);
}

static inline void heap_end_call(heap_t *heap) { pthread_mutex_unlock(&heap->lock); }

static inline void heap_begin_wait(heap_t *heap) {
  SHMEMI_ASSERT(!heap->is_waiting);
  if (heap->region.team->members.size == 1) return;
  heap->is_waiting = true;
  pthread_mutex_unlock(&heap->lock);
}

static inline void heap_end_wait(heap_t *heap) {
  if (heap->region.team->members.size == 1) return;
  pthread_mutex_lock(&heap->lock);
  heap->is_waiting = false;
  pthread_cond_broadcast(&heap->wait_ended);
}

/* Runs a statement that waits for the heap's other PEs. */
#define HEAP_WAIT(heap, statement) \
  do {                             \
    heap_begin_wait(heap);         \
    statement;                     \
    heap_end_wait(heap);           \
  } while (0)

#endif
