/* The free chunks of an mspace, sorted by size for best fit.
 *
 * Sizes are in units. Below 32 units a list holds one size. Above, each power of two has 16 lists,
 * and a list is a digital tree on the remaining bits of the size. Chunks of one size form a ring,
 * of which one is in the tree. */
#ifndef SHMEMI_SLAB_MSPACE_FREE_LISTS_H
#define SHMEMI_SLAB_MSPACE_FREE_LISTS_H

#include "../../abi/mspace.h"
#include "../../arch/portable.h"

/* How many low bits of a size are left for the tree of its list. */
SHMEMI_INLINE unsigned shmemi_free_list_depth(uint64_t size) {
  return shmemi_highest_bit(size | shmemi_bit(SHMEMI_FREE_LIST_BITS)) - SHMEMI_FREE_LIST_BITS;
}

SHMEMI_INLINE unsigned shmemi_free_list_of(uint64_t size) {
  unsigned depth = shmemi_free_list_depth(size);
  return (depth << SHMEMI_FREE_LIST_BITS) + (unsigned)(size >> depth);
}

SHMEMI_INLINE void shmemi_free_lists_insert(shmemi_free_lists_t *lists, shmemi_chunk_t *chunks,
                                            uint32_t id) {
  shmemi_chunk_t *chunk = &chunks[id];
  unsigned list = shmemi_free_list_of(chunk->size);
  unsigned depth = shmemi_free_list_depth(chunk->size);
  uint32_t *link = &lists->root[list];
  uint32_t parent = 0;

  lists->filled[list / 64] |= shmemi_bit(list % 64);
  while (*link) {
    parent = *link;
    shmemi_chunk_t *branch = &chunks[parent];
    if (branch->size == chunk->size) {
      chunk->state = SHMEMI_CHUNK_IN_RING;
      chunk->prev = parent;
      chunk->next = branch->next;
      chunks[branch->next].prev = id;
      branch->next = id;
      return;
    }
    link = &branch->child[(chunk->size >> --depth) & 1];
  }
  *link = id;
  chunk->state = SHMEMI_CHUNK_IN_TREE;
  chunk->parent = parent;
  chunk->next = chunk->prev = id;
  chunk->child[0] = chunk->child[1] = 0;
}

/* Unhooks any leaf under a node, which may then stand in for it. Returns 0 if there is none. */
SHMEMI_INLINE uint32_t shmemi_free_tree_pluck_leaf(shmemi_chunk_t *chunks, uint32_t id) {
  uint32_t *link = NULL;
  for (shmemi_chunk_t *branch = &chunks[id]; branch->child[0] | branch->child[1];
       branch = &chunks[*link])
    link = &branch->child[branch->child[1] != 0];
  if (!link) return 0;
  uint32_t leaf = *link;
  *link = 0;
  return leaf;
}

SHMEMI_INLINE void shmemi_free_lists_remove(shmemi_free_lists_t *lists, shmemi_chunk_t *chunks,
                                            uint32_t id) {
  shmemi_chunk_t *chunk = &chunks[id];
  chunks[chunk->prev].next = chunk->next;
  chunks[chunk->next].prev = chunk->prev;
  if (chunk->state == SHMEMI_CHUNK_IN_RING) return;

  uint32_t heir = chunk->next != id ? chunk->next : shmemi_free_tree_pluck_leaf(chunks, id);
  if (heir) {
    chunks[heir].state = SHMEMI_CHUNK_IN_TREE;
    chunks[heir].parent = chunk->parent;
    for (int side = 0; side < 2; side++) {
      chunks[heir].child[side] = chunk->child[side];
      chunks[chunk->child[side]].parent = heir;
    }
  }
  if (chunk->parent) {
    shmemi_chunk_t *parent = &chunks[chunk->parent];
    parent->child[parent->child[1] == id] = heir;
    return;
  }
  unsigned list = shmemi_free_list_of(chunk->size);
  lists->root[list] = heir;
  if (!heir) lists->filled[list / 64] &= ~shmemi_bit(list % 64);
}

/* The smallest (side 0) or largest (side 1) of best and the tree under id. */
SHMEMI_INLINE uint32_t shmemi_free_tree_extreme(const shmemi_chunk_t *chunks, uint32_t id,
                                                uint32_t best, int side) {
  while (id) {
    const shmemi_chunk_t *branch = &chunks[id];
    if (!best || (branch->size > chunks[best].size) == side) best = id;
    id = branch->child[side] ? branch->child[side] : branch->child[!side];
  }
  return best;
}

/* The smallest free chunk of at least size units, or 0. */
SHMEMI_INLINE uint32_t shmemi_free_lists_best_fit(const shmemi_free_lists_t *lists,
                                                  const shmemi_chunk_t *chunks, uint64_t size) {
  unsigned list = shmemi_free_list_of(size);
  unsigned depth = shmemi_free_list_depth(size);
  uint32_t best = 0;
  uint32_t larger = 0; /* the deepest subtree passed whose sizes are all larger */

  for (uint32_t id = lists->root[list]; id;) {
    const shmemi_chunk_t *branch = &chunks[id];
    if (branch->size == size) return branch->next;
    if (branch->size > size && (!best || branch->size < chunks[best].size)) best = id;
    unsigned side = (unsigned)(size >> --depth) & 1;
    if (!side && branch->child[1]) larger = branch->child[1];
    id = branch->child[side];
  }
  if (!best && !larger) {
    unsigned word = list / 64;
    uint64_t later = lists->filled[word] & ~shmemi_low_bits(list % 64 + 1);
    while (!later && ++word < SHMEMI_FREE_LIST_WORDS) later = lists->filled[word];
    if (!later) return 0;
    larger = lists->root[word * 64 + shmemi_lowest_bit(later)];
  }
  /* The next in the ring is the latest freed, and leaves the tree as it is. */
  return chunks[shmemi_free_tree_extreme(chunks, larger, best, 0)].next;
}

/* The largest free chunk, or 0. */
SHMEMI_INLINE uint32_t shmemi_free_lists_largest(const shmemi_free_lists_t *lists,
                                                 const shmemi_chunk_t *chunks) {
  for (unsigned word = SHMEMI_FREE_LIST_WORDS; word--;) {
    if (!lists->filled[word]) continue;
    unsigned list = word * 64 + shmemi_highest_bit(lists->filled[word]);
    return shmemi_free_tree_extreme(chunks, lists->root[list], 0, 1);
  }
  return 0;
}

#endif
