/* Checks that an mspace's records agree with each other. For tests: it visits every chunk. */
#ifndef SHMEMI_SLAB_MSPACE_CHECK_H
#define SHMEMI_SLAB_MSPACE_CHECK_H

#include "mspace.h"

/* A free chunk is in a ring of its size, which a search for that size finds. */
SHMEMI_INLINE bool shmemi_mspace_is_listed(const shmemi_mspace_t *space, uint32_t id) {
  const shmemi_chunk_t *chunks = space->chunks;
  const shmemi_chunk_t *chunk = &chunks[id];
  if (chunks[chunk->next].prev != id || chunks[chunk->next].size != chunk->size) return false;
  uint32_t found = shmemi_free_lists_best_fit(&space->lists, chunks, chunk->size);
  if (chunk->state == SHMEMI_CHUNK_IN_TREE) return found == chunk->next;
  return chunk->state == SHMEMI_CHUNK_IN_RING && chunk->next != id &&
         chunks[found].size == chunk->size;
}

SHMEMI_INLINE bool shmemi_mspace_is_chunk_valid(const shmemi_mspace_t *space, uint32_t id) {
  const shmemi_chunk_t *chunk = &space->chunks[id];
  const shmemi_chunk_t *above = &space->chunks[chunk->above];
  if (!chunk->size || above->below != id) return false;
  if (chunk->state == SHMEMI_CHUNK_USED) return *shmemi_mspace_lookup(space, chunk->start) == id;
  return above->state == SHMEMI_CHUNK_USED && shmemi_mspace_is_listed(space, id);
}

/* The chunks must tile the size units. Sets *used and *blocks from the used ones. */
SHMEMI_INLINE bool shmemi_mspace_is_valid(const shmemi_mspace_t *space, uint64_t size,
                                          uint64_t *used, uint64_t *blocks) {
  uint32_t records = 1;
  bool met_resume = false;
  *used = *blocks = 0;
  for (uint32_t id = SHMEMI_MSPACE_TOP; id; id = space->chunks[id].below) {
    if (id >= space->fresh || ++records > space->in_use) return false;
    const shmemi_chunk_t *chunk = &space->chunks[id];
    if (chunk->start + chunk->size != size) return false;
    if (id == SHMEMI_MSPACE_TOP ? chunk->state != SHMEMI_CHUNK_TOP
                                : !shmemi_mspace_is_chunk_valid(space, id))
      return false;
    size = chunk->start;
    met_resume |= id == space->resume;
    *used += chunk->state == SHMEMI_CHUNK_USED ? chunk->size : 0;
    *blocks += chunk->state == SHMEMI_CHUNK_USED;
  }
  if (size || records != space->in_use || !met_resume) return false;
  for (uint32_t id = space->spare; id && records <= space->fresh; id = space->chunks[id].next)
    records++;
  return records == space->fresh;
}

#endif
