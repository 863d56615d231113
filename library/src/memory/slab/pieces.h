/* Address space under which this PE alone commits memory. On a GPU a piece is one allocation, which
 * can go back only whole. Calls that return int give a status, and leave a cause. */
#ifndef MEMORY_SLAB_PIECES_H
#define MEMORY_SLAB_PIECES_H

#include "memory/region/region.h"

typedef struct {
  /* The owner sets these. */
  size_t size;
  size_t least_granule; /* a power of two */
  bool is_from_gpu;     /* the GPU's driver gives the memory, of this grain */
  gpu_grain_t grain;
  region_t *region; /* whose addresses these are, and whose PEs reach them; or NULL */

  char *base;
  unsigned granule_shift;
  size_t committed;
  uint32_t *ends; /* for each granule, the one after its piece; 0 if it has no memory */
  size_t alignment;
  void *reservation;
} pieces_t;

int pieces_open(pieces_t *pieces);
/* The other PEs drop their mappings by themselves. */
void pieces_close(pieces_t *pieces);

/* The bytes of the granules in this range that have no memory. */
size_t pieces_missing(const pieces_t *pieces, size_t offset, size_t end);

/* Commits them, in pieces of at most `largest` bytes, and counts each piece in *progress. The
 * pieces before a failure stay. */
int pieces_commit(pieces_t *pieces, size_t offset, size_t end, size_t largest, uint64_t *progress);

/* The last piece that starts before the offset. Its size is 0 if there is none. */
shmemx_span_t pieces_before(const pieces_t *pieces, size_t offset);
void pieces_release(pieces_t *pieces, shmemx_span_t piece);

#endif
