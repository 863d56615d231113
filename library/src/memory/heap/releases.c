#include "memory/heap/releases.h"

#include "base/array.h"
#include "base/log.h"
#include "memory/heap/blocks.h"

enum { PER_ROUND = BARRIER_PAYLOAD_BYTES / sizeof(uint64_t) - 1 };

typedef struct {
  uint64_t left; /* blocks still to announce, those below included */
  uint64_t offsets[PER_ROUND];
} announcement_t;

int releases_add(releases_t *releases, void *block) {
  pthread_mutex_lock(&releases->lock);
  size_t count = atomic_load_explicit(&releases->count, memory_order_relaxed);
  bool has_room =
      array_reserve(&releases->unannounced, &releases->capacity, count + 1, sizeof block);
  if (has_room) {
    releases->unannounced[count] = block;
    atomic_store_explicit(&releases->count, count + 1, memory_order_relaxed);
  }
  pthread_mutex_unlock(&releases->lock);
  return has_room ? SHMEMX_SUCCESS
                  : fail_because(HEAP_FATAL, "no memory for the library's own records");
}

/* Counts one PE's release of a block, and frees the block after the last. False leaves a cause. */
static bool tally(heap_t *heap, uint64_t offset, bool is_own) {
  offset_map_t *tallies = &heap->releases.tallies;
  char *block = heap->region.segment.base + offset;
  shmemx_span_t span;
  if (blocks_lookup(heap, block, &span)) return false;
  uint64_t value = offset_map_remove(tallies, offset);
  if (is_own && value % 2) return fail_because(false, "%p has been released twice", (void *)block);

  value += 2 + is_own;
  if (value / 2 == (uint64_t)heap->region.team->members.size) {
    if (heap->guard) guard_free_released(heap->guard, span);
    blocks_free(heap, span);
    return true;
  }
  if (!offset_map_reserve(tallies, 1))
    return fail_because(false, "no memory for the library's own records");
  offset_map_set(tallies, offset, value);
  return true;
}

static int announce(heap_t *heap, call_t call, void *const *blocks, size_t left) {
  team_t *team = heap->region.team;
  for (bool more = true; more;) {
    announcement_t own = {.left = left};
    for (int i = 0; i < PER_ROUND && left; i++)
      own.offsets[i] = (uint64_t)((char *)blocks[--left] - heap->region.segment.base);
    HEAP_WAIT(heap, team_gather(team, call, &own, sizeof own));

    more = false;
    for (int rank = 0; rank < team->members.size; rank++) {
      const announcement_t *theirs = team_gathered(team, rank);
      more |= theirs->left > PER_ROUND;
      for (size_t i = 0; i < PER_ROUND && i < theirs->left; i++)
        if (!tally(heap, theirs->offsets[i], rank == team->rank)) return HEAP_FATAL_RELEASE;
    }
  }
  return SHMEMX_SUCCESS;
}

int releases_settle(heap_t *heap, call_t call) {
  releases_t *releases = &heap->releases;
  pthread_mutex_lock(&releases->lock);
  void **blocks = releases->unannounced;
  size_t count = atomic_exchange_explicit(&releases->count, 0, memory_order_relaxed);
  releases->unannounced = NULL;
  releases->capacity = 0;
  pthread_mutex_unlock(&releases->lock);

  int status = announce(heap, call, blocks, count);
  free(blocks);
  return status;
}

int releases_check_none(const releases_t *releases, size_t offset) {
  if (!offset_map_get(&releases->tallies, offset)) return SHMEMX_SUCCESS;
  return fail_because(HEAP_FATAL, "a PE has already given this block up with shmemx_heap_release");
}

void releases_clear(releases_t *releases) {
  free(releases->unannounced);
  offset_map_clear(&releases->tallies);
}
