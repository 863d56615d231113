/* The `single` strategy: blocks are stacked, and memory returns only from the top. */
#include <slabshmem/arch/portable.h>

#include "base/array.h"
#include "strategies/records.h"
#include "strategies/strategies.h"

static void *single_create(size_t size, size_t unit, size_t page) {
  (void)unit, (void)page;
  linear_t *heap = calloc(1, sizeof *heap);
  if (heap) heap->size = size;
  return heap;
}

static void single_destroy(void *state) {
  linear_t *heap = state;
  free(heap->blocks);
  free(heap);
}

static size_t top_of(const linear_t *heap) {
  if (!heap->count) return 0;
  return heap->blocks[heap->count - 1].offset + heap->blocks[heap->count - 1].size;
}

/* The last block at or below offset. The heap must not be empty. */
static shmemx_span_t *block_near(const linear_t *heap, size_t offset) {
  shmemx_span_t *block = heap->blocks;
  for (size_t count = heap->count; count > 1; count -= count / 2)
    if (block[count / 2].offset <= offset) block += count / 2;
  return block;
}

static int single_find(void *state, size_t size, size_t alignment, shmemx_span_t *span) {
  linear_t *heap = state;
  *span = (shmemx_span_t){shmemi_round_up(top_of(heap), alignment), size};
  return span->offset <= heap->size && size <= heap->size - span->offset &&
         array_reserve(&heap->blocks, &heap->capacity, heap->count + 1, sizeof *heap->blocks);
}

static void single_take(void *state, shmemx_span_t span) {
  linear_t *heap = state;
  SHMEMI_ASSERT(heap->count < heap->capacity && span.offset >= top_of(heap));
  heap->blocks[heap->count++] = span;
}

static size_t single_find_resize(void *state, size_t offset, size_t size) {
  const linear_t *heap = state;
  const shmemx_span_t *end = heap->blocks + heap->count;
  const shmemx_span_t *next = block_near(heap, offset) + 1;
  while (next < end && !next->size && next->offset - offset < size) next++;
  return size <= (next < end ? next->offset : heap->size) - offset ? size : 0;
}

static void single_resize(void *state, shmemx_span_t span) {
  block_near(state, span.offset)->size = span.size;
}

static void single_free(void *state, size_t offset) {
  linear_t *heap = state;
  shmemx_span_t *block = block_near(heap, offset);
  SHMEMI_ASSERT(block->offset == offset && block->size);
  block->size = 0;
  while (heap->count && !heap->blocks[heap->count - 1].size) heap->count--;
}

static size_t single_size_of(void *state, size_t offset) {
  const linear_t *heap = state;
  if (!heap->count) return 0;
  const shmemx_span_t *block = block_near(heap, offset);
  return block->offset == offset ? block->size : 0;
}

static size_t single_largest_free(void *state) {
  const linear_t *heap = state;
  return heap->size - top_of(heap);
}

const shmemx_strategy_t strategy_single = {
    .version = SHMEMX_STRATEGY_VERSION,
    .name = "single",
    .create = single_create,
    .destroy = single_destroy,
    .find = single_find,
    .take = single_take,
    .find_resize = single_find_resize,
    .resize = single_resize,
    .free = single_free,
    .size_of = single_size_of,
    .largest_free = single_largest_free,
};
