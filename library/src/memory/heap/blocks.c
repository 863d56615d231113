#include "memory/heap/blocks.h"

#include <slabshmem/arch/portable.h>

#include "process/ending.h"

/* Pinned memory is registered with the GPU a page or a block at a time. So under any strategy a
 * small block lies within one page, and a larger one has whole pages. 0 for other memory. */
static size_t page_rule(const heap_t *heap) {
  return heap->region.segment.memory == SHMEMX_MEM_PINNED ? shmemi_bit(heap->region.granule_shift)
                                                          : 0;
}

static bool obeys(shmemx_span_t span, size_t page) {
  return span.offset % page + span.size <= page || (span.offset | span.size) % page == 0;
}

static size_t rounded(const heap_t *heap, size_t size) {
  size_t page = page_rule(heap);
  return shmemi_round_up(size, page && size > page ? page : heap->unit);
}

static void verify(const heap_t *heap, const char *routine, shmemx_span_t span, size_t size,
                   size_t alignment) {
  size_t limit = heap->region.segment.size;
  const char *fault = NULL;
  if (span.offset & (alignment - 1) || span.size & (heap->unit - 1)) fault = "misaligned";
  if (span.size < size) fault = "too small";
  if (span.offset > limit || span.size > limit - span.offset) fault = "outside the heap";
  if (fault)
    job_fail(routine, "the strategy %s gave %zu bytes at offset %zu, which is %s",
             heap->strategy->name, span.size, span.offset, fault);
}

static bool ask(heap_t *heap, const char *routine, size_t size, size_t alignment,
                shmemx_span_t *span) {
  if (!heap->strategy->find(heap->state, size, alignment, span)) return false;
  verify(heap, routine, *span, size, alignment);
  return true;
}

bool blocks_find(heap_t *heap, const char *routine, size_t size, size_t alignment,
                 shmemx_span_t *span) {
  if (size > heap->region.segment.size) return false;
  size_t page = page_rule(heap);
  size = rounded(heap, size);
  alignment = shmemi_max(alignment, heap->unit);
  if (!ask(heap, routine, size, alignment, span)) return false;
  if (!page || obeys(*span, page)) return true;

  alignment = shmemi_max(alignment, shmemi_min(shmemi_bit(shmemi_log2_up(span->size)), page));
  if (!ask(heap, routine, rounded(heap, span->size), alignment, span)) return false;
  if (!obeys(*span, page))
    job_fail(routine, "the strategy %s cannot keep pinned blocks to whole pages",
             heap->strategy->name);
  return true;
}

bool blocks_find_resize(heap_t *heap, const char *routine, shmemx_span_t old, size_t size,
                        shmemx_span_t *span) {
  if (size > heap->region.segment.size) return false;
  size = rounded(heap, size);
  *span = (shmemx_span_t){old.offset, heap->strategy->find_resize(heap->state, old.offset, size)};
  if (!span->size) return false;
  verify(heap, routine, *span, size, heap->unit);
  return !page_rule(heap) || obeys(*span, page_rule(heap));
}

static void count(heap_t *heap, size_t taken, size_t freed) {
  heap->used += taken - freed;
  if (heap->used > heap->peak) heap->peak = heap->used;
}

void blocks_take(heap_t *heap, shmemx_span_t span) {
  heap->strategy->take(heap->state, span);
  heap->blocks++;
  count(heap, span.size, 0);
}

void blocks_resize(heap_t *heap, shmemx_span_t old, shmemx_span_t span) {
  heap->strategy->resize(heap->state, span);
  region_drop(&heap->region, old);
  count(heap, span.size, old.size);
}

void blocks_drop(heap_t *heap, shmemx_span_t span) {
  heap->strategy->free(heap->state, span.offset);
  region_drop(&heap->region, span);
  heap->blocks--;
  count(heap, 0, span.size);
}

void blocks_free(heap_t *heap, shmemx_span_t span) {
  usage_free(heap->usage, span.offset);
  blocks_drop(heap, span);
}

shmemx_span_t blocks_lookup(heap_t *heap, const char *routine, const void *address) {
  size_t offset = (uintptr_t)address - (uintptr_t)heap->region.segment.base;
  if (offset >= heap->region.segment.size)
    job_fail(routine, "%p is not in this heap, so it was not allocated from it", address);
  size_t size = heap->strategy->size_of(heap->state, offset);
  if (!size)
    job_fail(routine, "%p is not a live block: a double free, or a pointer into a block", address);
  return (shmemx_span_t){offset, size};
}

size_t blocks_largest_free(heap_t *heap) {
  size_t largest = heap->strategy->largest_free(heap->state);
  size_t page = page_rule(heap);
  shmemx_span_t span;
  if (page && largest > page) largest -= largest % page;
  while (page && largest && !blocks_find(heap, "shmemx_heap_stat", largest, 1, &span))
    largest -= largest > page ? page : heap->unit;
  return largest;
}
