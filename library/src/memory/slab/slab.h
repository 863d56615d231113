/* The host's side of a slab. A fixed slab is one block of a heap, and a growing one has memory of
 * its own. The records of either lie apart, so that all of the slab can be handed out, and no stray
 * put can reach them. Calls that return int give a status, and leave a cause. */
#ifndef MEMORY_SLAB_SLAB_H
#define MEMORY_SLAB_SLAB_H

#include "memory/slab/growing.h"

typedef struct slab {
  shmemx_slab_t handle;
  heap_t *heap;        /* NULL for a private slab */
  heap_t *records;     /* of a fixed slab in a heap; on this PE alone */
  void *allocation;    /* of a fixed slab without one */
  growing_t *growing;  /* NULL if it is fixed */
  bool is_served;      /* by the growth thread */
  size_t earlier_peak; /* before its last reset */
  bool is_reported;
  struct slab *next;
} slab_t;

typedef struct {
  const char *strategy; /* or NULL */
  size_t size;          /* or its limit; 0 means the default */
  bool must_grow;
  size_t initial;
  const void *site; /* the call's return address in the program */
} slab_options_t;

/* Collective over the heap's team, with one status and one cause for all. */
int slab_create(heap_t *heap, const char *routine, slab_options_t options, slab_t **made);
int slab_destroy(slab_t *slab, const char *routine);
/* The same, but the heap is about to go with all its blocks. */
void slab_discard(slab_t *slab, const char *routine);

/* A slab on this PE's GPU that belongs to no job. It grows where the GPU's runtime lets it. */
int slab_create_private(size_t limit, growth_terms_t terms, slab_t **made);
void slab_destroy_private(slab_t *slab);

/* NULL, with a cause, unless the handle is that of a live slab. */
slab_t *slab_find(shmemx_slab_t handle);
slab_t *slab_newest_in(const heap_t *heap);

/* Not collective. */
int slab_reset(slab_t *slab);
int slab_stat(slab_t *slab, shmemx_stat_t what, size_t *value);
/* Prints what its kernels have left to say. */
void slab_pass_on_news(slab_t *slab);

/* At the job's end: the first adds the live slabs to the report, and the second forgets them. The
 * fixed ones go with their heaps. */
void slabs_conclude(void);
void slabs_close(void);

#endif
