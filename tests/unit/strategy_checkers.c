#include "strategy_checkers.h"

#include <slabshmem/slab/mspace/check.h>

#include "strategies/best_fit.h"
#include "strategies/records.h"
#include "strategies/strategies.h"

/* A block may have grown over freed ones, but never over a live one. */
static bool single_is_valid(const void *state, size_t size, block_totals_t *totals) {
  const linear_t *heap = state;
  size_t end = 0;
  for (size_t i = 0; i < heap->count; i++) {
    shmemx_span_t block = heap->blocks[i];
    if (i && block.offset <= heap->blocks[i - 1].offset) return false;
    if (!block.size) continue;
    if (block.offset < end) return false;
    end = block.offset + block.size;
    totals->bytes += block.size;
    totals->blocks++;
  }
  return heap->size == size && end <= size && (!heap->count || heap->blocks[heap->count - 1].size);
}

/* A live or free block is aligned, lies in the heap, and is one half of its parent. */
static bool is_leaf_valid(const buddies_t *heap, uint32_t id, size_t size) {
  if (id < 2 || id >= heap->count) return false;
  const buddy_t *node = &heap->nodes[id];
  const buddy_t *parent = &heap->nodes[node->parent];
  size_t length = shmemi_bit(node->order);
  if (node->offset % length || node->offset + length > size) return false;
  return !node->parent || (!parent->free && parent->order == node->order + 1 &&
                           node->offset == parent->offset + id % 2 * length);
}

/* Adds the bin's blocks to *bytes. Two free buddies would have been merged. */
static bool is_bin_valid(const buddies_t *heap, unsigned order, size_t size, size_t *bytes) {
  for (uint32_t id = heap->bins[order], prev = 0; id; prev = id, id = heap->nodes[id].next) {
    if (!is_leaf_valid(heap, id, size)) return false;
    const buddy_t *node = &heap->nodes[id];
    if (!node->free || node->order != order || node->prev != prev || heap->nodes[id ^ 1].free ||
        offset_map_get(&heap->live, node->offset))
      return false;
    *bytes += shmemi_bit(order);
  }
  return (heap->filled >> order & 1) == (heap->bins[order] != 0);
}

static bool pow2bins_is_valid(const void *state, size_t size, block_totals_t *totals) {
  const buddies_t *heap = state;
  size_t bytes = 0;
  for (size_t i = 0; i < heap->live.capacity; i++) {
    offset_entry_t entry = heap->live.entries[i];
    if (!entry.value) continue;
    if (!is_leaf_valid(heap, (uint32_t)entry.value, size)) return false;
    const buddy_t *node = &heap->nodes[entry.value];
    if (node->free || node->offset != entry.key) return false;
    bytes += shmemi_bit(node->order);
    totals->blocks++;
  }
  totals->bytes += bytes;
  for (unsigned order = 0; order < ORDERS; order++)
    if (!is_bin_valid(heap, order, size, &bytes)) return false;
  return bytes == size;
}

static bool best_fit_is_valid(const void *state, size_t size, block_totals_t *totals) {
  const best_fit_t *heap = state;
  uint64_t units;
  uint64_t blocks;
  if (!shmemi_mspace_is_valid(&heap->space, size >> heap->unit_shift, &units, &blocks))
    return false;
  totals->bytes += units << heap->unit_shift;
  totals->blocks += blocks;
  return true;
}

static bool pinned_is_valid(const void *state, size_t size, block_totals_t *totals) {
  const best_fit_t *heap = state;
  const shmemi_chunk_t *chunks = heap->space.chunks;
  if (!best_fit_is_valid(state, size, totals)) return false;
  for (uint32_t id = SHMEMI_MSPACE_TOP; id; id = chunks[id].below) {
    size_t start = chunks[id].start << heap->unit_shift;
    size_t length = chunks[id].size << heap->unit_shift;
    bool obeys = start % heap->page + length <= heap->page || (start | length) % heap->page == 0;
    if (chunks[id].state == SHMEMI_CHUNK_USED && !obeys) return false;
  }
  return true;
}

strategy_checker_t *strategy_checker(const shmemx_strategy_t *strategy) {
  if (strategy == &strategy_single) return single_is_valid;
  if (strategy == &strategy_pow2bins) return pow2bins_is_valid;
  if (strategy == &strategy_dlmalloc) return best_fit_is_valid;
  return strategy == &strategy_pinned ? pinned_is_valid : NULL;
}
