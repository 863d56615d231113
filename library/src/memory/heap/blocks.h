/* One PE's side of a heap's blocks: asks the strategy, checks its answers and keeps the counts.
 * All of these need the heap's lock. */
#ifndef MEMORY_HEAP_BLOCKS_H
#define MEMORY_HEAP_BLOCKS_H

#include "memory/heap/heap.h"

/* Outcomes beyond the SHMEMX_* ones, which stay inside the heap's own files. */
enum { NO_ROOM = 16, BAD_ALIGNMENT, SIZES_DIFFER };

/* These find a place without taking it. They return success, NO_ROOM, or HEAP_FATAL if the
 * strategy's answer is wrong. */
int blocks_find(heap_t *heap, size_t size, size_t alignment, shmemx_span_t *span);
int blocks_find_resize(heap_t *heap, shmemx_span_t old, size_t size, shmemx_span_t *span);

/* These take the place that was found last. */
void blocks_take(heap_t *heap, shmemx_span_t span);
void blocks_resize(heap_t *heap, shmemx_span_t old, shmemx_span_t span);

/* These also give the block's memory back to the region. The first is for the old place of a block
 * that has moved, which the report does not count as a free. */
void blocks_drop(heap_t *heap, shmemx_span_t span);
void blocks_free(heap_t *heap, shmemx_span_t span);

/* Each returns success or HEAP_FATAL. */
int blocks_check_address(const heap_t *heap, const void *address);
int blocks_lookup(heap_t *heap, const void *start, shmemx_span_t *span);
/* It may be called between a find and its take. */
int blocks_largest_free(heap_t *heap, size_t *size);

#endif
