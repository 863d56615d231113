/* Guards a heap's blocks, under ROCSHMEM_CHECK or AddressSanitizer: red zones around each, a
 * pattern in those freed last, and a ledger. Misuse ends the job. */
#ifndef MEMORY_CHECK_GUARD_H
#define MEMORY_CHECK_GUARD_H

#include "memory/check/ledger.h"
#include "memory/region/region.h"

enum { RED_ZONE = 64, LARGEST_LEAD = 4096 };

typedef struct {
  region_t *region;
  ledger_t ledger;
  struct {
    record_t block;
    uint64_t wipes; /* the region's, when the pattern was written */
  } painted[REMEMBERED_FREES];
  unsigned paints;
} guard_t;

/* NULL leaves a cause. */
guard_t *guard_create(region_t *region);
void guard_destroy(guard_t *guard);

/* The red zone before a block. A large alignment would make it cost too much. */
static inline size_t guard_lead(size_t alignment) {
  return alignment > LARGEST_LEAD ? 0 : shmemi_max(alignment, RED_ZONE);
}

/* All but the last three need the heap's lock. */
void guard_check_freed(guard_t *guard, const char *routine);
void guard_add(guard_t *guard, const char *routine, record_t block);
/* For a block that has been withdrawn, and whose memory has not yet been given back. */
void guard_paint_freed(guard_t *guard, record_t block);

record_t guard_find(guard_t *guard, const char *routine, const void *start);
/* Checks the block's red zones, and takes it off the ledger. */
void guard_withdraw(guard_t *guard, const char *routine, record_t block);

/* Checks everything once more, and may list the live blocks as leaks. */
void guard_conclude(guard_t *guard, const char *routine, bool lists_leaks);

#endif
