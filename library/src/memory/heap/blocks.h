/* One PE's side of a heap's blocks: asks the strategy, checks its answers and keeps the counts.
 * All of these need the heap's lock. */
#ifndef MEMORY_HEAP_BLOCKS_H
#define MEMORY_HEAP_BLOCKS_H

#include "memory/heap/heap.h"

/* These two change nothing. Each is followed by its partner below, or dropped. */
bool blocks_find(heap_t *heap, const char *routine, size_t size, size_t alignment,
                 shmemx_span_t *span);
bool blocks_find_resize(heap_t *heap, const char *routine, shmemx_span_t old, size_t size,
                        shmemx_span_t *span);

void blocks_take(heap_t *heap, shmemx_span_t span);
void blocks_resize(heap_t *heap, shmemx_span_t old, shmemx_span_t span);

/* These also give the block's memory back to the region. The first is for a block that has moved.
 */
void blocks_drop(heap_t *heap, shmemx_span_t span);
void blocks_free(heap_t *heap, shmemx_span_t span);

/* The block that starts at an address. Ends the job if there is none. */
shmemx_span_t blocks_lookup(heap_t *heap, const char *routine, const void *address);

size_t blocks_largest_free(heap_t *heap);

#endif
