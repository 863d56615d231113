/* Guards a heap's blocks, under ROCSHMEM_CHECK or a sanitizer. It fills red zones around each
 * block, and the start of the blocks that were freed last, with a pattern ("paints" them), and
 * later checks that the pattern is intact. Calls that return false leave a cause. */
#ifndef MEMORY_CHECK_GUARD_H
#define MEMORY_CHECK_GUARD_H

#include "memory/check/ledger.h"
#include "memory/region/region.h"

enum { RED_ZONE = 64, LARGEST_LEAD = 4096 };

typedef struct {
  region_t *region;
  ledger_t ledger;
  ledger_t released; /* blocks that this PE has given up, and that others may still use */
  struct {
    record_t block;
    uint64_t wipes; /* the region's, when the pattern was written */
  } painted[REMEMBERED_FREES];
  unsigned paints;
} guard_t;

/* NULL leaves a cause. */
guard_t *guard_create(region_t *region);
void guard_destroy(guard_t *guard);

/* The size of the red zone before a block. With a large alignment it would cost too much. */
static inline size_t guard_lead(size_t alignment) {
  return alignment > LARGEST_LEAD ? 0 : shmemi_max(alignment, RED_ZONE);
}

/* These four need the heap's lock. */
bool guard_check_freed(guard_t *guard);
bool guard_add(guard_t *guard, record_t block);
/* For a block that has been withdrawn, and whose memory has not yet been given back. */
void guard_paint_freed(guard_t *guard, record_t block);
/* Checks everything once more, and may print the live blocks as leaks. */
bool guard_conclude(guard_t *guard, const char *routine, bool lists_leaks);

bool guard_find(guard_t *guard, const void *start, record_t *block);
/* Checks the block's red zones, and takes it off the ledger. */
bool guard_withdraw(guard_t *guard, record_t block);
/* The same for shmemx_heap_release. The block stays in bounds until all PEs have released it, and
 * guard_free_released, which needs the heap's lock, is called with its span. */
bool guard_release(guard_t *guard, record_t block);
void guard_free_released(guard_t *guard, shmemx_span_t span);

#endif
