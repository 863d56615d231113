/* A SlabHeap: one region and one strategy, kept in the same state on every PE of a team. */
#ifndef MEMORY_HEAP_HEAP_H
#define MEMORY_HEAP_HEAP_H

#include <pthread.h>

#include "memory/check/guard.h"
#include "memory/heap/releases.h"
#include "memory/region/region.h"
#include "report/usage.h"

typedef struct shmemi_heap {
  region_t region;
  const shmemx_strategy_t *strategy;
  void *state;
  size_t unit;
  uint32_t id; /* tells the heaps of a team apart */
  bool is_default;
  pthread_mutex_t lock; /* over all of the above and the counts */
  size_t used, peak, blocks;
  unsigned told; /* a bit for each kind of warning that has been printed */
  releases_t releases;
  guard_t *guard; /* or NULL, like the next */
  usage_t *usage;
  bool is_concluded;
  struct shmemi_heap
      *meeting; /* holds the barriers of kernels on the teams within this heap's, or NULL */
  struct shmemi_heap *next;
} heap_t;

typedef struct {
  shmemx_mem_t memory;
  const char *strategy; /* or NULL */
  size_t size;          /* or CONFIG_AUTOMATIC */
  gpu_grain_t grain;
  bool is_default;
  bool is_internal;    /* the library's own: neither checked nor reported */
  bool serves_kernels; /* the program has some, which may reach for other PEs' pinned pages */
} heap_options_t;

/* Collective, with one status and one cause for all. */
int heap_create(team_t *team, const char *routine, heap_options_t options, heap_t **made);
void heap_destroy(heap_t *heap, const char *routine);
/* After a barrier on the world. */
void heaps_close(void);
/* The same, but it only makes the last checks and adds to the report. */
void heaps_conclude(const char *routine);

bool heap_is_live(const heap_t *heap);
/* The heap that holds an address, or NULL. */
heap_t *heap_at(const void *address);

size_t heap_stat(heap_t *heap, shmemx_stat_t what);

typedef struct {
  call_kind_t kind; /* CALL_CALLOC gives zeros */
  size_t size;      /* not 0 */
  size_t alignment; /* only CALL_ALIGN may pass a bad one */
  bool skip_barrier;
  int *outcome; /* if not NULL, a failure leaves its status here and a cause, and prints nothing */
  const void *site; /* in the program */
} request_t;

/* Collective. */
void *heap_allocate(heap_t *heap, const char *routine, request_t request);
void *heap_reallocate(heap_t *heap, const char *routine, void *block, size_t size,
                      const void *site);
void heap_free(heap_t *heap, const char *routine, void *block);

/* Not collective. */
void heap_release(heap_t *heap, const char *routine, void *block);

#endif
