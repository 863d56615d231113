/* An allocator of offsets in Doug Lea's manner: best fit, immediate merging, and a top chunk that
 * is used last. It serves heaps on the host and slabs in kernels. All sizes are in units.
 *
 * Its records lie outside the memory that it divides, in two arrays that the owner provides. */
#ifndef SHMEMI_SLAB_MSPACE_MSPACE_H
#define SHMEMI_SLAB_MSPACE_MSPACE_H

#include "free_lists.h"

/* The top chunk always exists, empty or not. No call needs more than two new records. */
enum { SHMEMI_MSPACE_TOP = 1, SHMEMI_MSPACE_RECORDS_PER_CALL = 2 };

typedef struct {
  uint64_t size;
  uint64_t alignment; /* start + phase is a multiple of this power of two */
  uint64_t phase;
  uint64_t boundary; /* 0, or a power of two whose multiples the block must not lie across */
} shmemi_mspace_request_t;

/* Of a space that is all zeros but for its arrays and their sizes. top is chunks[1]. */
SHMEMI_INLINE void shmemi_mspace_init(shmemi_mspace_t *space, shmemi_chunk_t *top, uint64_t size) {
  space->in_use = space->fresh = SHMEMI_MSPACE_TOP + 1;
  space->resume = SHMEMI_MSPACE_TOP;
  top->size = size;
  top->state = SHMEMI_CHUNK_TOP;
}

SHMEMI_INLINE uint32_t shmemi_mspace_spare_records(const shmemi_mspace_t *space) {
  return space->capacity - space->in_use;
}

SHMEMI_INLINE uint32_t *shmemi_mspace_bucket(const shmemi_mspace_t *space, uint64_t start) {
  return &space->buckets[start * 0x9e3779b97f4a7c15U >> (64 - space->bucket_bits)];
}

SHMEMI_INLINE void shmemi_mspace_index(shmemi_mspace_t *space, uint32_t id) {
  uint32_t *bucket = shmemi_mspace_bucket(space, space->chunks[id].start);
  space->chunks[id].next = *bucket;
  *bucket = id;
}

/* The link that holds the used chunk at start. It holds 0 if there is none. */
SHMEMI_INLINE uint32_t *shmemi_mspace_lookup(const shmemi_mspace_t *space, uint64_t start) {
  uint32_t *link = shmemi_mspace_bucket(space, start);
  while (*link && space->chunks[*link].start != start) link = &space->chunks[*link].next;
  return link;
}

/* Cuts size units off the low end of a chunk that is in no list, and returns them as a new one. */
SHMEMI_INLINE uint32_t shmemi_mspace_cut(shmemi_mspace_t *space, uint32_t id, uint64_t size) {
  shmemi_chunk_t *chunks = space->chunks;
  uint32_t low = space->spare;
  if (low)
    space->spare = chunks[low].next;
  else
    low = space->fresh++;
  space->in_use++;

  chunks[low].start = chunks[id].start;
  chunks[low].size = size;
  chunks[low].below = chunks[id].below;
  chunks[low].above = id;
  chunks[chunks[id].below].above = low;
  chunks[id].below = low;
  chunks[id].start += size;
  chunks[id].size -= size;
  return low;
}

/* The reverse: a chunk takes in the one below it. Neither is in a list. */
SHMEMI_INLINE void shmemi_mspace_absorb(shmemi_mspace_t *space, uint32_t id) {
  shmemi_chunk_t *chunks = space->chunks;
  uint32_t low = chunks[id].below;
  chunks[id].start = chunks[low].start;
  chunks[id].size += chunks[low].size;
  chunks[id].below = chunks[low].below;
  chunks[chunks[low].below].above = id;

  if (space->resume == low) space->resume = id;
  chunks[low].state = SHMEMI_CHUNK_IN_RING; /* anything but used */
  chunks[low].next = space->spare;
  space->spare = low;
  space->in_use--;
}

SHMEMI_INLINE void shmemi_mspace_unlist(shmemi_mspace_t *space, uint32_t id) {
  if (id != SHMEMI_MSPACE_TOP) shmemi_free_lists_remove(&space->lists, space->chunks, id);
}

SHMEMI_INLINE void shmemi_mspace_list(shmemi_mspace_t *space, uint32_t id) {
  if (id != SHMEMI_MSPACE_TOP) shmemi_free_lists_insert(&space->lists, space->chunks, id);
}

SHMEMI_INLINE bool shmemi_mspace_fits(const shmemi_chunk_t *chunk, shmemi_mspace_request_t request,
                                      uint64_t *start) {
  uint64_t at = shmemi_round_up(chunk->start + request.phase, request.alignment) - request.phase;
  if (request.boundary && (at ^ (at + request.size - 1)) >= request.boundary)
    at = shmemi_round_up(at, request.boundary);
  *start = at;
  return at + request.size <= chunk->start + chunk->size;
}

/* A free chunk, or 0, with room for a request at start. */
typedef struct {
  uint64_t start;
  uint32_t chunk;
  bool took_walk;
} shmemi_mspace_fit_t;

/* Tries each chunk, downward and round. Starting where the last walk succeeded keeps a series of
 * such requests from passing the same chunks again and again. */
SHMEMI_INLINE shmemi_mspace_fit_t shmemi_mspace_walk(const shmemi_mspace_t *space,
                                                     shmemi_mspace_request_t request) {
  shmemi_mspace_fit_t fit = {0, space->resume, true};
  do {
    const shmemi_chunk_t *chunk = &space->chunks[fit.chunk];
    if (chunk->state != SHMEMI_CHUNK_USED && shmemi_mspace_fits(chunk, request, &fit.start))
      return fit;
    fit.chunk = chunk->below ? chunk->below : (uint32_t)SHMEMI_MSPACE_TOP;
  } while (fit.chunk != space->resume);
  fit.chunk = 0;
  return fit;
}

/* Changes nothing. */
SHMEMI_INLINE shmemi_mspace_fit_t shmemi_mspace_find(const shmemi_mspace_t *space,
                                                     shmemi_mspace_request_t request) {
  const shmemi_chunk_t *chunks = space->chunks;
  shmemi_mspace_fit_t fit = {0, shmemi_free_lists_best_fit(&space->lists, chunks, request.size),
                             false};
  bool has_candidates = fit.chunk != 0;
  if (has_candidates && !shmemi_mspace_fits(&chunks[fit.chunk], request, &fit.start)) {
    uint64_t slack = request.alignment - 1 + (request.boundary ? request.size - 1 : 0);
    fit.chunk = shmemi_free_lists_best_fit(&space->lists, chunks, request.size + slack);
  }
  if (!fit.chunk) fit.chunk = SHMEMI_MSPACE_TOP;
  if (shmemi_mspace_fits(&chunks[fit.chunk], request, &fit.start)) return fit;
  /* Only a chunk that happens to be aligned well can have room. */
  if (has_candidates) return shmemi_mspace_walk(space, request);
  fit.chunk = 0;
  return fit;
}

/* These two return the chunk of the new block. */
SHMEMI_INLINE uint32_t shmemi_mspace_take(shmemi_mspace_t *space, uint32_t id, uint64_t start,
                                          uint64_t size) {
  shmemi_chunk_t *chunk = &space->chunks[id];
  shmemi_mspace_unlist(space, id);
  if (start > chunk->start)
    shmemi_mspace_list(space, shmemi_mspace_cut(space, id, start - chunk->start));

  uint32_t taken = id;
  if (size < space->chunks[shmemi_no_hoist(id)].size || id == SHMEMI_MSPACE_TOP) {
    taken = shmemi_mspace_cut(space, id, size);
    shmemi_mspace_list(space, id);
  }
  space->chunks[taken].state = SHMEMI_CHUNK_USED;
  shmemi_mspace_index(space, taken);
  return taken;
}

SHMEMI_INLINE uint32_t shmemi_mspace_take_fit(shmemi_mspace_t *space, shmemi_mspace_fit_t fit,
                                              uint64_t size) {
  if (fit.took_walk) space->resume = fit.chunk;
  return shmemi_mspace_take(space, fit.chunk, fit.start, size);
}

/* Free neighbours never stay apart, so a free chunk always lies between used ones. */
SHMEMI_INLINE void shmemi_mspace_merge(shmemi_mspace_t *space, uint32_t id) {
  shmemi_chunk_t *chunks = space->chunks;
  uint32_t below = chunks[id].below;
  uint32_t above = chunks[id].above;
  if (chunks[below].state != SHMEMI_CHUNK_USED) {
    shmemi_mspace_unlist(space, below);
    shmemi_mspace_absorb(space, id);
  }
  if (chunks[above].state != SHMEMI_CHUNK_USED) {
    shmemi_mspace_unlist(space, above);
    shmemi_mspace_absorb(space, above);
    id = above;
  }
  shmemi_mspace_list(space, id);
}

/* Returns the size of the block that was at start, or 0 if none was. */
SHMEMI_INLINE uint64_t shmemi_mspace_free(shmemi_mspace_t *space, uint64_t start) {
  uint32_t *link = shmemi_mspace_lookup(space, start);
  uint32_t id = *link;
  if (!id) return 0;
  uint64_t size = space->chunks[id].size;
  *link = space->chunks[id].next;
  shmemi_mspace_merge(space, id);
  return size;
}

SHMEMI_INLINE uint64_t shmemi_mspace_size_of(const shmemi_mspace_t *space, uint64_t start) {
  return space->chunks[*shmemi_mspace_lookup(space, start)].size;
}

/* The most that the block at start can grow to in place. */
SHMEMI_INLINE uint64_t shmemi_mspace_room(const shmemi_mspace_t *space, uint64_t start) {
  const shmemi_chunk_t *chunk = &space->chunks[*shmemi_mspace_lookup(space, start)];
  const shmemi_chunk_t *above = &space->chunks[chunk->above];
  return chunk->size + (above->state == SHMEMI_CHUNK_USED ? 0 : above->size);
}

/* Frees the block and takes it again, from the free chunk that it has become a part of. */
SHMEMI_INLINE void shmemi_mspace_resize(shmemi_mspace_t *space, uint64_t start, uint64_t size) {
  uint32_t id = *shmemi_mspace_lookup(space, start);
  uint32_t above = space->chunks[id].above;
  if (space->chunks[above].state != SHMEMI_CHUNK_USED) id = above;
  shmemi_mspace_free(space, start);
  shmemi_mspace_take(space, id, start, size);
}

SHMEMI_INLINE uint64_t shmemi_mspace_largest_free(const shmemi_mspace_t *space) {
  return shmemi_max(space->chunks[shmemi_free_lists_largest(&space->lists, space->chunks)].size,
                    space->chunks[SHMEMI_MSPACE_TOP].size);
}

#endif
