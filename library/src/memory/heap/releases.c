#include "memory/heap/releases.h"

#include <string.h>

#include "base/array.h"
#include "memory/heap/blocks.h"
#include "process/ending.h"

enum { PER_ROUND = BARRIER_PAYLOAD_BYTES / sizeof(uint64_t) - 1 };

typedef struct {
  uint64_t left; /* with these */
  uint64_t offsets[PER_ROUND];
} announcement_t;

void releases_add(releases_t *releases, const char *routine, void *block) {
  pthread_mutex_lock(&releases->lock);
  size_t count = releases->count;
  if (!array_reserve(&releases->unannounced, &releases->capacity, count + 1, sizeof block))
    job_fail(routine, "no memory for the library's own records");
  releases->unannounced[count] = block;
  releases->count = count + 1;
  pthread_mutex_unlock(&releases->lock);
}

static void tally(heap_t *heap, uint64_t offset, bool is_own) {
  static const char routine[] = "shmemx_heap_release";
  offset_map_t *tallies = &heap->releases.tallies;
  char *block = heap->region.segment.base + offset;
  shmemx_span_t span = blocks_lookup(heap, routine, block);
  uint64_t value = offset_map_remove(tallies, offset);
  if (is_own && value % 2) job_fail(routine, "%p has been released twice", (void *)block);

  value += 2 + is_own;
  if (value / 2 == (uint64_t)heap->region.team->members.size)
    blocks_free(heap, span);
  else if (offset_map_reserve(tallies, 1))
    offset_map_set(tallies, offset, value);
  else
    job_fail(routine, "no memory for the library's own records");
}

void releases_settle(heap_t *heap, call_t call) {
  releases_t *releases = &heap->releases;
  team_t *team = heap->region.team;
  pthread_mutex_lock(&releases->lock);
  void **blocks = releases->unannounced;
  size_t left = releases->count;
  releases->unannounced = NULL;
  releases->capacity = 0;
  releases->count = 0;
  pthread_mutex_unlock(&releases->lock);

  for (bool more = true; more;) {
    announcement_t own = {.left = left};
    for (int i = 0; i < PER_ROUND && left; i++)
      own.offsets[i] = (uint64_t)((char *)blocks[--left] - heap->region.segment.base);
    team_gather(team, call, &own, sizeof own);

    more = false;
    for (int rank = 0; rank < team->members.size; rank++) {
      const announcement_t *theirs = team_gathered(team, rank);
      more |= theirs->left > PER_ROUND;
      for (size_t i = 0; i < PER_ROUND && i < theirs->left; i++)
        tally(heap, theirs->offsets[i], rank == team->rank);
    }
  }
  free(blocks);
}

void releases_forbid(const releases_t *releases, const char *routine, size_t offset) {
  if (offset_map_get(&releases->tallies, offset))
    job_fail(routine, "a PE has already given this block up with shmemx_heap_release");
}

void releases_clear(releases_t *releases) {
  free(releases->unannounced);
  offset_map_clear(&releases->tallies);
}
