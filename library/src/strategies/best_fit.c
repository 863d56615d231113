#include "strategies/best_fit.h"

#include <string.h>

/* Doubles the records. The hash table of used chunks is rebuilt, with two buckets for each record.
 */
static bool grow(shmemi_mspace_t *space) {
  uint32_t capacity = space->capacity ? 2 * space->capacity : 64;
  if (capacity > 1U << 30) return false;
  shmemi_chunk_t *chunks = realloc(space->chunks, capacity * sizeof *chunks);
  if (!chunks) return false;
  space->chunks = chunks;
  uint32_t *buckets = calloc((size_t)2 * capacity, sizeof *buckets);
  if (!buckets) return false;

  free(space->buckets);
  space->buckets = buckets;
  space->bucket_bits = shmemi_lowest_bit(capacity) + 1;
  space->capacity = capacity;
  for (uint32_t id = SHMEMI_MSPACE_TOP; id < space->fresh; id++)
    if (chunks[id].state == SHMEMI_CHUNK_USED) shmemi_mspace_index(space, id);
  return true;
}

static bool reserve_records(shmemi_mspace_t *space) {
  return shmemi_mspace_spare_records(space) >= SHMEMI_MSPACE_RECORDS_PER_CALL || grow(space);
}

void best_fit_destroy(void *state) {
  best_fit_t *heap = state;
  free(heap->space.chunks);
  free(heap->space.buckets);
  free(heap);
}

void *best_fit_create(size_t size, size_t unit, size_t page) {
  best_fit_t *heap = calloc(1, sizeof *heap);
  if (!heap) return NULL;
  if (!grow(&heap->space)) {
    best_fit_destroy(heap);
    return NULL;
  }
  heap->unit_shift = shmemi_lowest_bit(unit);
  heap->size = size;
  heap->page = page;
  memset(heap->space.chunks, 0, (SHMEMI_MSPACE_TOP + 1) * sizeof *heap->space.chunks);
  shmemi_mspace_init(&heap->space, &heap->space.chunks[SHMEMI_MSPACE_TOP], size / unit);
  return heap;
}

int best_fit_find(best_fit_t *heap, size_t size, size_t alignment, size_t boundary,
                  shmemx_span_t *span) {
  unsigned shift = heap->unit_shift;
  shmemi_mspace_request_t request = {size >> shift, alignment >> shift, 0, boundary >> shift};
  if (size > heap->size) return 0;
  /* Only offset 0 has an alignment beyond the heap's size. */
  if (alignment > heap->size) request.alignment = shmemi_bit(shmemi_log2_up(heap->size >> shift));
  heap->found = shmemi_mspace_find(&heap->space, request);
  *span = (shmemx_span_t){heap->found.start << shift, size};
  return heap->found.chunk && reserve_records(&heap->space);
}

void best_fit_take(void *state, shmemx_span_t span) {
  best_fit_t *heap = state;
  SHMEMI_ASSERT(heap->found.chunk && heap->found.start << heap->unit_shift == span.offset);
  shmemi_mspace_take_fit(&heap->space, heap->found, span.size >> heap->unit_shift);
}

size_t best_fit_find_resize(void *state, size_t offset, size_t size) {
  best_fit_t *heap = state;
  size_t room = shmemi_mspace_room(&heap->space, offset >> heap->unit_shift) << heap->unit_shift;
  return size <= room && reserve_records(&heap->space) ? size : 0;
}

void best_fit_resize(void *state, shmemx_span_t span) {
  best_fit_t *heap = state;
  shmemi_mspace_resize(&heap->space, span.offset >> heap->unit_shift,
                       span.size >> heap->unit_shift);
}

void best_fit_free(void *state, size_t offset) {
  best_fit_t *heap = state;
  shmemi_mspace_free(&heap->space, offset >> heap->unit_shift);
}

size_t best_fit_size_of(void *state, size_t offset) {
  const best_fit_t *heap = state;
  if (offset & shmemi_low_bits(heap->unit_shift)) return 0;
  return shmemi_mspace_size_of(&heap->space, offset >> heap->unit_shift) << heap->unit_shift;
}
