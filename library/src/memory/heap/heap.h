/* The SlabHeap front end. A heap is one region of memory and one strategy, and all PEs of its team
 * keep them in the same state. */
#ifndef MEMORY_HEAP_HEAP_H
#define MEMORY_HEAP_HEAP_H

#include <sys/queue.h>

#include "memory/check/guard.h"
#include "memory/heap/releases.h"
#include "memory/region/backing_choice.h"
#include "report/usage.h"

/* Calls that return int give one of the SHMEMX_* codes, which is then the same on all PEs, or one
 * of these two. They mean misuse or damage that perhaps only this PE has seen: the caller must
 * enter no further barrier, and the entry point ends the job. Every failure leaves a cause. */
enum {
  HEAP_FATAL = -1,
  HEAP_FATAL_RELEASE = -2 /* the fault lies with an earlier shmemx_heap_release */
};

static inline bool heap_is_fatal(int status) { return status < 0; }

/* The arguments of a strategy's find, or of its find_resize. */
typedef struct {
  size_t size; /* 0 if there is no such call */
  size_t alignment, offset;
  bool is_resize;
} search_t;

typedef struct shmemi_heap {
  region_t region; /* comes first, so that a heap's handle is also the address of its segment */
  const shmemx_strategy_t *strategy;
  size_t unit; /* every block's size and offset are multiples of it */
  uint32_t id; /* tells the heaps of a team apart */
  bool is_default;
  bool has_memcheck;  /* some PE of the team runs under it */
  atomic_size_t lent; /* what this PE's growing slabs have committed */
  atomic_size_t peak; /* of used and lent together */

  /* The region's lock covers the fields that follow. */
  void *state;            /* the strategy's */
  search_t latest_search; /* whose result has not been taken yet */
  atomic_size_t used;     /* read without the lock while a slab grows */
  size_t blocks;
  unsigned printed; /* a bit for each kind of failure or warning that has been printed */
  releases_t releases;
  guard_t *guard; /* NULL without ROCSHMEM_CHECK or a sanitizer */
  usage_t *usage; /* NULL unless this PE reports the heap */
  bool is_concluded;

  /* Holds the flags of kernels' barriers on the teams within this heap's team, or is NULL. */
  struct shmemi_heap *control;
  TAILQ_ENTRY(shmemi_heap) link;
} heap_t;

/* Runs a statement that waits for the heap's other PEs, and lends the heap's lock meanwhile. */
#define HEAP_WAIT(heap, statement)                            \
  do {                                                        \
    bool has_peers = (heap)->region.team->members.size > 1;   \
    if (has_peers) heap_lock_lend(&(heap)->region.lock);      \
    statement;                                                \
    if (has_peers) heap_lock_take_back(&(heap)->region.lock); \
  } while (0)

typedef struct {
  shmemx_mem_t memory;
  const char *strategy; /* or NULL */
  size_t size;          /* or CONFIG_AUTOMATIC */
  backing_needs_t needs;
  bool is_default;
  bool is_internal;  /* the library's own: neither checked nor reported */
  size_t least_size; /* of one whose size is automatic */
} heap_options_t;

/* Collective. Creating is never fatal, and neither is destroying an internal heap. */
int heap_create(team_t *team, const char *routine, heap_options_t options, heap_t **made);
int heap_destroy(heap_t *heap, const char *routine);

/* Both follow a barrier on the world. The first makes the last checks on every heap and adds it to
 * the report, and the second destroys them all. */
int heaps_conclude(const char *routine);
void heaps_close(void);

typedef struct {
  call_kind_t kind; /* CALL_CALLOC gives zeros */
  size_t size;      /* not 0 */
  size_t alignment; /* only CALL_ALIGN may pass a bad one */
  bool skip_barrier;
  bool is_quiet;    /* otherwise the first failure of each kind is printed, unless it is fatal */
  const void *site; /* the call's return address in the program */
} request_t;

/* Collective. On failure *made is NULL. */
int heap_allocate(heap_t *heap, const char *routine, request_t request, void **made);
int heap_reallocate(heap_t *heap, const char *routine, void *block, size_t size, const void *site,
                    void **made);
int heap_free(heap_t *heap, const char *routine, void *block);

/* The rest are not collective, and never wait for another PE. */
int heap_release(heap_t *heap, const char *routine, void *block);
int heap_stat(heap_t *heap, shmemx_stat_t what, size_t *value);
bool heap_is_live(const heap_t *heap);

/* A growing slab's memory counts against its heap. These take no lock, since its holder may be
 * waiting for the kernel that needs the memory. */
int heap_lend(heap_t *heap, size_t size);
void heap_take_back(heap_t *heap, size_t size);

static inline size_t heap_available(const heap_t *heap) {
  return heap->region.segment.size - shmemi_min(heap->used + heap->lent, heap->region.segment.size);
}

static inline void heap_note_peak(heap_t *heap) {
  size_t now = heap->region.segment.size - heap_available(heap);
  for (size_t peak = heap->peak; peak < now;)
    if (atomic_compare_exchange_weak(&heap->peak, &peak, now)) return;
}

/* The setting or argument that gives the heap its size. */
const char *heap_limit_name(const heap_t *heap);

#endif
