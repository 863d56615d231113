/* Tells Valgrind's memcheck of a guarded heap's blocks. All else in the heap is out of bounds, in
 * this PE's copy and in those of other PEs that are mapped here. */
#ifndef MEMORY_CHECK_MEMCHECK_BLOCKS_H
#define MEMORY_CHECK_MEMCHECK_BLOCKS_H

#include "memory/check/ledger.h"
#include "memory/region/region.h"

void memcheck_heap_open(const region_t *region);
void memcheck_heap_close(const region_t *region);

void memcheck_block_allocate(const region_t *region, record_t block, bool is_zeroed);
void memcheck_block_resize(const region_t *region, record_t block, size_t size);
void memcheck_block_free(const region_t *region, record_t block);

#endif
