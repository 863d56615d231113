/* The memory of a growing slab. It has addresses of its own for its limit, outside its heap's, and
 * what it commits there counts against the heap. Calls that return int give a status, and leave a
 * cause. */
#ifndef MEMORY_SLAB_GROWING_H
#define MEMORY_SLAB_GROWING_H

#include <slabshmem/abi/slab_records.h>

#include "memory/heap/heap.h"
#include "memory/slab/pieces.h"

typedef struct {
  const char *routine;    /* that gives NULL when there is no room */
  const char *limit_name; /* what to raise for a higher limit */
  bool is_tight;          /* it grows in small steps, and few of its bins are partly filled */
} growth_terms_t;

typedef struct growing {
  shmemi_slab_link_t link; /* comes first, so that a thread's link leads here */
  shmemx_slab_t handle;
  heap_t *heap; /* NULL for a private slab */
  growth_terms_t terms;
  region_t region; /* unused without a heap */
  bool is_registered;
  struct growing *next; /* for growth_thread.c */

  pthread_mutex_t lock; /* over the rest, and the host's side of the link */
  pieces_t pages, records;
  bool has_complained;
} growing_t;

/* Whether this PE could grow a slab of the heap, and could also while kernels run. */
bool growing_is_possible(const heap_t *heap, bool beside_kernels);

/* Collective over the heap's team, with one status for all. plan lacks only its addresses. */
int growing_open(heap_t *heap, call_t call, shmemx_slab_t plan, growth_terms_t terms,
                 growing_t **made);
/* After a barrier at which all PEs had stopped growing. */
void growing_close(growing_t *slab);

/* Deals with a request or news in the link, unless another thread is changing the slab. Returns
 * whether there was any. */
bool growing_serve(growing_t *slab);

int growing_reserve(growing_t *slab, size_t bytes);
/* Commits the holes below the slab's highest memory, and gives the bytes up to its end. */
int growing_fill_holes(growing_t *slab, size_t *size);
/* It keeps the first `keep` bytes too. */
int growing_trim(growing_t *slab, size_t keep, size_t *freed);
size_t growing_committed(growing_t *slab);

#endif
