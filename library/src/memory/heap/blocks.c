#include "memory/heap/blocks.h"

#include <slabshmem/arch/portable.h>

#include "base/log.h"

/* Pinned memory is registered with the GPU a page or a block at a time. So under any strategy a
 * small block must lie within one page, and a larger one must have whole pages. Returns the size of
 * those pages, or 0 for other memory. */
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

static inline int verify(const heap_t *heap, shmemx_span_t span, search_t search) {
  size_t limit = heap->region.segment.size;
  const char *fault = NULL;
  if (span.offset & (search.alignment - 1) || span.size & (heap->unit - 1)) fault = "misaligned";
  if (span.size < search.size) fault = "too small";
  if (span.offset > limit || span.size > limit - span.offset) fault = "outside the heap";
  if (!fault) return SHMEMX_SUCCESS;
  return fail_because(HEAP_FATAL, "the strategy %s gave %zu bytes at offset %zu, which is %s",
                      heap->strategy->name, span.size, span.offset, fault);
}

static inline int ask(heap_t *heap, search_t search, shmemx_span_t *span) {
  /* Field by field, since a copy of the whole would stall on the stores that built it. */
  heap->latest_search.size = search.size;
  heap->latest_search.alignment = search.alignment;
  heap->latest_search.offset = search.offset;
  heap->latest_search.is_resize = search.is_resize;
  if (search.is_resize) {
    span->offset = search.offset;
    span->size = heap->strategy->find_resize(heap->state, search.offset, search.size);
    if (!span->size) return NO_ROOM;
  } else if (!heap->strategy->find(heap->state, search.size, search.alignment, span)) {
    return NO_ROOM;
  }
  return verify(heap, *span, search);
}

int blocks_find(heap_t *heap, size_t size, size_t alignment, shmemx_span_t *span) {
  if (size > heap->region.segment.size) return NO_ROOM;
  size_t page = page_rule(heap);
  alignment = shmemi_max(alignment, heap->unit);
  int status = ask(heap, (search_t){rounded(heap, size), alignment}, span);
  if (status || !page || obeys(*span, page)) return status;

  /* A block that is aligned to its own size, or to a page, obeys the rule. */
  alignment = shmemi_max(alignment, shmemi_min(shmemi_bit(shmemi_log2_up(span->size)), page));
  status = ask(heap, (search_t){rounded(heap, span->size), alignment}, span);
  if (status || obeys(*span, page)) return status;
  return fail_because(HEAP_FATAL, "the strategy %s cannot keep pinned blocks to whole pages",
                      heap->strategy->name);
}

int blocks_find_resize(heap_t *heap, shmemx_span_t old, size_t size, shmemx_span_t *span) {
  if (size > heap->region.segment.size) return NO_ROOM;
  int status = ask(heap, (search_t){rounded(heap, size), heap->unit, old.offset, true}, span);
  return status || !page_rule(heap) || obeys(*span, page_rule(heap)) ? status : NO_ROOM;
}

/* After each change to the strategy's records. */
static void count(heap_t *heap, size_t taken, size_t freed) {
  SHMEMI_ASSERT(freed <= heap->used);
  heap->latest_search.size = 0;
  atomic_store_explicit(&heap->used, heap->used + taken - freed, memory_order_relaxed);
  heap_note_peak(heap);
  SHMEMI_ASSERT(heap->used <= heap->region.segment.size);
}

void blocks_take(heap_t *heap, shmemx_span_t span) {
  SHMEMI_ASSERT(heap->latest_search.size && !heap->latest_search.is_resize);
  heap->strategy->take(heap->state, span);
  heap->blocks++;
  count(heap, span.size, 0);
}

void blocks_resize(heap_t *heap, shmemx_span_t old, shmemx_span_t span) {
  SHMEMI_ASSERT(heap->latest_search.size && heap->latest_search.is_resize);
  SHMEMI_ASSERT(old.offset == span.offset);
  heap->strategy->resize(heap->state, span);
  region_drop(&heap->region, old);
  count(heap, span.size, old.size);
}

void blocks_drop(heap_t *heap, shmemx_span_t span) {
  SHMEMI_ASSERT(heap->blocks > 0);
  heap->strategy->free(heap->state, span.offset);
  region_drop(&heap->region, span);
  heap->blocks--;
  count(heap, 0, span.size);
}

void blocks_free(heap_t *heap, shmemx_span_t span) {
  usage_free(heap->usage, span.offset);
  blocks_drop(heap, span);
}

int blocks_check_address(const heap_t *heap, const void *address) {
  if (segment_holds(&heap->region.segment, address)) return SHMEMX_SUCCESS;
  return fail_because(HEAP_FATAL, "%p is not in this heap, so it was not allocated from it",
                      address);
}

int blocks_lookup(heap_t *heap, const void *start, shmemx_span_t *span) {
  if (blocks_check_address(heap, start)) return HEAP_FATAL;
  span->offset = (size_t)((const char *)start - heap->region.segment.base);
  span->size = heap->strategy->size_of(heap->state, span->offset);
  return span->size ? SHMEMX_SUCCESS : fail_because(HEAP_FATAL, NO_LIVE_BLOCK, start);
}

int blocks_largest_free(heap_t *heap, size_t *size) {
  search_t pending = heap->latest_search;
  size_t largest = heap->strategy->largest_free(heap->state);
  size_t page = page_rule(heap);
  shmemx_span_t span;
  int status = SHMEMX_SUCCESS;
  if (page && largest > page) largest -= largest % page;
  while (page && largest && (status = blocks_find(heap, largest, 1, &span)) == NO_ROOM)
    largest -= largest > page ? page : heap->unit;
  *size = largest;

  /* A strategy takes the result of its latest search, and another thread may be about to. */
  heap->latest_search = pending;
  if (pending.size) ask(heap, pending, &span);
  return heap_is_fatal(status) ? status : SHMEMX_SUCCESS;
}
