/* Checks that a heap's records agree with each other: the strategy's, the heap's counts, the
 * granules and the cache. It visits every offset of the granules in use. */
#ifndef TESTS_MEMORY_VALIDATE_H
#define TESTS_MEMORY_VALIDATE_H

#include "memory/heap/heap.h"

/* False leaves a cause. No call on the heap may be under way. */
bool heap_is_valid(heap_t *heap);

#endif
