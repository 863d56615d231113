/* Random calls on heaps of every strategy, with the checker of a heap's records as the judge. */
#include "base/log.h"
#include "make_heap.h"
#include "validate.h"

static void check_records(shmemx_heap_t heap) {
  if (!heap_is_valid(heap)) harness_fail(__FILE__, __LINE__, failure_cause());
}

/* Some requests fail for lack of room, and some differ between the PEs. */
static void make_random_calls(shmemx_heap_t heap, size_t largest) {
  enum { SLOTS = 24, STEPS = 400, CHECK_EVERY = 8 };
  void *blocks[SLOTS] = {0};
  uint64_t seed = 3;
  for (int step = 0; step < STEPS; step++) {
    void **block = &blocks[next_random(&seed) % SLOTS];
    size_t size = 1 + next_random(&seed) % (largest >> step % 8);
    size += step == STEPS / 2 ? (size_t)me : 0;
    uint64_t choice = next_random(&seed) % 3;
    if (!*block) {
      *block = choice ? shmemx_heap_align(heap, (size_t)16 << step % 12, size)
                      : shmemx_heap_calloc(heap, size, 1);
    } else if (choice == 0) {
      void *moved = shmemx_heap_realloc(heap, *block, size);
      if (moved) *block = moved;
    } else {
      (choice == 1 ? shmemx_heap_free : shmemx_heap_release)(heap, *block);
      *block = NULL;
    }
    if (step % CHECK_EVERY == 0) check_records(heap);
  }
  shmemx_heap_destroy(heap);
}

CASE(records_stay_valid_under_every_strategy) {
  static shmemx_strategy_t registered;
  registered = *shmemx_strategy_find("dlmalloc");
  registered.name = "registered";
  CHECK_EQ(shmemx_strategy_register(&registered), 0);
  const char *names[] = {"single", "pow2bins", "dlmalloc", "registered", "pinned"};
  for (int i = 0; i < 5; i++) {
    make_random_calls(make_heap_with(SHMEM_TEAM_WORLD, SHMEMX_MEM_PINNED, 256 * KIB, names[i]),
                      64 * KIB);
    if (i == 4) break;
    shmemx_heap_t heap = make_heap_with(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, 13 * MIB, names[i]);
    /* A small cache overflows, and grows, in a test of this size. */
    heap->region.cache.limit = heap->region.cache.largest_block = 2 * MIB;
    make_random_calls(heap, 8 * MIB);
    make_random_calls(make_heap_with(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 16 * MIB, names[i]),
                      8 * MIB);
  }
}

#define CHECK_NOTICED(heap, field) \
  do {                             \
    (field)++;                     \
    CHECK(!heap_is_valid(heap));   \
    (field)--;                     \
    check_records(heap);           \
  } while (0)

CASE(checker_notices_damage) {
  shmemx_heap_t heap = make_heap_with(SHMEMX_TEAM_SELF, SHMEMX_MEM_HOST, 6 * MIB, "dlmalloc");
  CHECK(shmemx_heap_malloc(heap, 3 * MIB));
  shmemx_heap_free(heap, shmemx_heap_malloc(heap, 2 * MIB));
  CHECK_NOTICED(heap, heap->used);
  CHECK_NOTICED(heap, heap->blocks);
  CHECK_NOTICED(heap, heap->region.committed);
  CHECK_NOTICED(heap, heap->region.granules[1].blocks);
  CHECK_NOTICED(heap, heap->region.granules[2].older);
  CHECK_NOTICED(heap, heap->region.cache.size);
  shmemx_heap_destroy(heap);
}
