/* The `pow2bins` strategy: a bin of free blocks for each power of two; buddies split and merge. */
#include <slabshmem/arch/portable.h>

#include "base/array.h"
#include "strategies/records.h"
#include "strategies/strategies.h"

static void bin_insert(buddies_t *heap, uint32_t id) {
  buddy_t *node = &heap->nodes[id];
  node->free = true;
  node->prev = 0;
  node->next = heap->bins[node->order];
  heap->nodes[node->next].prev = id;
  heap->bins[node->order] = id;
  heap->filled |= shmemi_bit(node->order);
}

static void bin_remove(buddies_t *heap, uint32_t id) {
  buddy_t *node = &heap->nodes[id];
  SHMEMI_ASSERT(node->free);
  node->free = false;
  heap->nodes[node->next].prev = node->prev;
  if (node->prev)
    heap->nodes[node->prev].next = node->next;
  else
    heap->bins[node->order] = node->next;
  if (!heap->bins[node->order]) heap->filled &= ~shmemi_bit(node->order);
}

/* Enough for one block to be split all the way down. */
static bool reserve_records(buddies_t *heap) {
  size_t needed = heap->count + (size_t)2 * ORDERS;
  return needed < UINT32_MAX && offset_map_reserve(&heap->live, 1) &&
         array_reserve(&heap->nodes, &heap->capacity, needed, sizeof *heap->nodes);
}

static uint32_t new_pair(buddies_t *heap) {
  uint32_t pair = heap->spare_pairs;
  SHMEMI_ASSERT(pair || heap->count + 2 <= heap->capacity);
  if (!pair) return (uint32_t)(heap->count += 2) - 2;
  heap->spare_pairs = heap->nodes[pair].next;
  return pair;
}

/* Halves a block until it has the given order. Returns the lowest part; the others are free. */
static uint32_t split(buddies_t *heap, uint32_t id, unsigned order) {
  size_t offset = heap->nodes[id].offset;
  for (uint8_t half = heap->nodes[id].order; half-- > order;) {
    uint32_t low = new_pair(heap);
    heap->nodes[low] = (buddy_t){.offset = offset, .parent = id, .order = half};
    heap->nodes[low + 1] =
        (buddy_t){.offset = offset + shmemi_bit(half), .parent = id, .order = half};
    bin_insert(heap, low + 1);
    id = low;
  }
  return id;
}

/* Joins a block with its free buddy, and returns their parent. */
static uint32_t merge(buddies_t *heap, uint32_t id) {
  bin_remove(heap, id ^ 1);
  heap->nodes[id & ~1U].next = heap->spare_pairs;
  heap->spare_pairs = id & ~1U;
  return heap->nodes[id].parent;
}

static void pow2bins_destroy(void *state) {
  buddies_t *heap = state;
  offset_map_clear(&heap->live);
  free(heap->nodes);
  free(heap);
}

/* The heap is one tree for each set bit of its size. A root's buddy is never free, so it never
 * merges. */
static void *pow2bins_create(size_t size, size_t unit, size_t page) {
  (void)unit, (void)page;
  buddies_t *heap = calloc(1, sizeof *heap);
  if (!heap) return NULL;
  heap->count = 2;
  if (!reserve_records(heap)) {
    pow2bins_destroy(heap);
    return NULL;
  }
  for (size_t offset = 0; offset < size;) {
    uint8_t order = (uint8_t)shmemi_highest_bit(size - offset);
    uint32_t root = new_pair(heap);
    heap->nodes[root] = (buddy_t){.offset = offset, .order = order};
    heap->nodes[root + 1] = (buddy_t){0};
    bin_insert(heap, root);
    offset += shmemi_bit(order);
  }
  return heap;
}

/* A free block is aligned to its own size. Those smaller than the alignment may still happen to be
 * aligned, and are tried last, one by one. */
static uint32_t pick(const buddies_t *heap, unsigned order, size_t alignment) {
  uint64_t large = heap->filled & ~shmemi_low_bits(order);
  uint64_t aligned = large & ~(alignment - 1);
  if (aligned) return heap->bins[shmemi_lowest_bit(aligned)];
  for (; large; large &= large - 1)
    for (uint32_t id = heap->bins[shmemi_lowest_bit(large)]; id; id = heap->nodes[id].next)
      if (heap->nodes[id].offset % alignment == 0) return id;
  return 0;
}

static int pow2bins_find(void *state, size_t size, size_t alignment, shmemx_span_t *span) {
  buddies_t *heap = state;
  unsigned order = shmemi_log2_up(size);
  heap->found = pick(heap, order, alignment);
  if (!heap->found || !reserve_records(heap)) return 0;
  *span = (shmemx_span_t){heap->nodes[heap->found].offset, shmemi_bit(order)};
  return 1;
}

static void pow2bins_take(void *state, shmemx_span_t span) {
  buddies_t *heap = state;
  SHMEMI_ASSERT(heap->nodes[heap->found].offset == span.offset);
  bin_remove(heap, heap->found);
  offset_map_set(&heap->live, span.offset, split(heap, heap->found, shmemi_lowest_bit(span.size)));
}

static size_t pow2bins_find_resize(void *state, size_t offset, size_t size) {
  buddies_t *heap = state;
  unsigned order = shmemi_log2_up(size);
  uint32_t id = (uint32_t)offset_map_get(&heap->live, offset);
  for (; heap->nodes[id].order < order; id = heap->nodes[id].parent)
    if (id % 2 || !heap->nodes[id + 1].free) return 0;
  return reserve_records(heap) ? shmemi_bit(order) : 0;
}

static void pow2bins_resize(void *state, shmemx_span_t span) {
  buddies_t *heap = state;
  unsigned order = shmemi_lowest_bit(span.size);
  uint32_t id = (uint32_t)offset_map_get(&heap->live, span.offset);
  while (heap->nodes[id].order < order) id = merge(heap, id);
  offset_map_set(&heap->live, span.offset, split(heap, id, order));
}

static void pow2bins_free(void *state, size_t offset) {
  buddies_t *heap = state;
  uint32_t id = (uint32_t)offset_map_remove(&heap->live, offset);
  SHMEMI_ASSERT(id && !heap->nodes[id].free);
  while (heap->nodes[id ^ 1].free) id = merge(heap, id);
  bin_insert(heap, id);
}

static size_t pow2bins_size_of(void *state, size_t offset) {
  const buddies_t *heap = state;
  uint64_t id = offset_map_get(&heap->live, offset);
  return id ? shmemi_bit(heap->nodes[id].order) : 0;
}

static size_t pow2bins_largest_free(void *state) {
  const buddies_t *heap = state;
  return heap->filled ? shmemi_bit(shmemi_highest_bit(heap->filled)) : 0;
}

const shmemx_strategy_t strategy_pow2bins = {
    .version = SHMEMX_STRATEGY_VERSION,
    .name = "pow2bins",
    .create = pow2bins_create,
    .destroy = pow2bins_destroy,
    .find = pow2bins_find,
    .take = pow2bins_take,
    .find_resize = pow2bins_find_resize,
    .resize = pow2bins_resize,
    .free = pow2bins_free,
    .size_of = pow2bins_size_of,
    .largest_free = pow2bins_largest_free,
};
