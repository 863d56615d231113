/* The symmetric heap, under whichever strategy and memory the environment names. */
#include <pthread.h>
#include <stdlib.h>

#include "harness.h"

static size_t figure(shmemx_heap_t heap, shmemx_stat_t what) {
  return shmemx_heap_stat(heap, what);
}

static shmemx_heap_t make_heap(shmem_team_t team, size_t size) {
  shmemx_heap_t heap;
  CHECK_EQ(shmemx_heap_create(team, SHMEMX_MEM_HOST, shmemx_heap_strategy(SHMEMX_HEAP_DEFAULT),
                              size, &heap),
           0);
  return heap;
}

static bool is_zero(const char *bytes, size_t size) {
  return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* Each block is written by the left neighbour, so it must lie at the same offset there. */
CASE(random_calls_stay_symmetric_and_keep_every_block) {
  enum { SLOTS = 40 };
  static char pattern[64 << 10];
  struct {
    char *address;
    size_t size;
    uint64_t tag;
  } live[SLOTS] = {0};
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, 2 * MIB);
  uint64_t seed = 1;
  for (uint64_t step = 0; step < 1000; step++) {
    size_t slot = next_random(&seed) % SLOTS;
    size_t size = 1 + next_random(&seed) % (sizeof pattern >> step % 12);
    size_t alignment = (size_t)8 << next_random(&seed) % 11;
    uint64_t choice = next_random(&seed) % 3;
    char *old = live[slot].address;
    char *block = NULL;
    CHECK(is_filled(old, live[slot].size, live[slot].tag));
    if (old && choice) {
      shmemx_heap_free(heap, old);
      size = 0;
    } else if (old) {
      block = shmemx_heap_realloc(heap, old, size);
      CHECK(!block ||
            is_filled(block, size < live[slot].size ? size : live[slot].size, live[slot].tag));
    } else if (choice == 0) {
      block = shmemx_heap_calloc(heap, size, 1);
      CHECK(!block || is_zero(block, size));
    } else {
      block =
          choice == 1 ? shmemx_heap_align(heap, alignment, size) : shmemx_heap_malloc(heap, size);
      CHECK_EQ((uintptr_t)block % (choice == 1 ? alignment : 16), 0);
    }
    if (size && !block) continue;
    live[slot].address = block;
    live[slot].size = size;
    live[slot].tag = step * 64 + (uint64_t)me;
    shmem_barrier_all();
    fill(pattern, size, step * 64 + (uint64_t)right);
    shmem_putmem(block, pattern, size, right);
    shmem_barrier_all();
  }
  for (int slot = 0; slot < SLOTS; slot++) shmemx_heap_free(heap, live[slot].address);
  CHECK_EQ(figure(heap, SHMEMX_STAT_USED), 0);
  CHECK_EQ(figure(heap, SHMEMX_STAT_LARGEST_FREE), 2 * MIB);
  shmemx_heap_destroy(heap);
}

CASE(figures_follow_the_blocks) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, MIB);
  CHECK_EQ((uintptr_t)shmemx_heap_base(heap) % (2 * MIB), 0);
  CHECK_EQ(figure(heap, SHMEMX_STAT_SIZE), MIB);
  CHECK_EQ(figure(heap, SHMEMX_STAT_COMMITTED), 0);
  void *half = shmemx_heap_malloc(heap, MIB / 2);
  void *quarter = shmemx_heap_malloc(heap, MIB / 4);
  CHECK_EQ(figure(heap, SHMEMX_STAT_BLOCKS), 2);
  CHECK_GE(figure(heap, SHMEMX_STAT_COMMITTED), 3 * MIB / 4);
  CHECK_EQ(figure(heap, SHMEMX_STAT_LARGEST_FREE), MIB / 4);
  shmemx_heap_free(heap, quarter);
  CHECK_EQ(figure(heap, SHMEMX_STAT_USED), MIB / 2);
  CHECK_EQ(figure(heap, SHMEMX_STAT_AVAIL), MIB / 2);
  CHECK_EQ(figure(heap, SHMEMX_STAT_PEAK), 3 * MIB / 4);
  CHECK_EQ(shmemx_heap_realloc(heap, half, MIB), shmemx_heap_base(heap));
  shmemx_heap_destroy(heap);
}

CASE(impossible_requests_give_null_and_keep_the_heap) {
  char *block = shmem_malloc(100);
  fill(block, 100, 7);
  size_t size = figure(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_SIZE);
  CHECK(!shmem_malloc(SIZE_MAX));
  CHECK(!shmem_malloc(SIZE_MAX - 15));
  CHECK(!shmem_malloc(size));
  CHECK(!shmem_calloc(SIZE_MAX / 2 + 2, 2));
  CHECK(!shmem_align(0, 8));
  CHECK(!shmem_align(24, 8));
  CHECK(!shmem_align(SIZE_MAX / 2 + 1, 8));
  CHECK(!shmem_realloc(block, SIZE_MAX));
  CHECK(!shmem_realloc(block, size + 1));
  CHECK(is_filled(block, 100, 7));
  CHECK(!shmem_realloc(block, 0));
}

CASE(zero_sizes_and_null_take_no_barrier) {
  if (me) return;
  CHECK(!shmem_malloc(0));
  CHECK(!shmem_calloc(0, 8));
  CHECK(!shmem_calloc(8, 0));
  CHECK(!shmem_align(64, 0));
  CHECK(!shmem_realloc(NULL, 0));
  CHECK(!shmem_malloc_with_hints(0, 0));
  shmem_free(NULL);
}

CASE(sizes_that_differ_become_the_largest) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, MIB);
  CHECK(shmemx_heap_malloc(heap, me == npes - 1 ? 8 * KIB : 16));
  CHECK_EQ(figure(heap, SHMEMX_STAT_USED), 8 * KIB);
  CHECK(!shmemx_heap_malloc(heap, me == 0 ? 2 * MIB : 16));
  shmemx_heap_destroy(heap);
}

CASE(bad_heaps_are_errors_on_every_pe) {
  shmemx_heap_t heap;
  CHECK_EQ(
      shmemx_heap_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, me ? "single" : "nonesuch", 0, &heap),
      SHMEMX_ERR_STRATEGY);
  CHECK_EQ(shmemx_heap_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, "pinned", 0, &heap),
           SHMEMX_ERR_STRATEGY);
  CHECK_EQ(shmemx_heap_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, NULL, SIZE_MAX, &heap),
           SHMEMX_ERR_NO_MEMORY);
  CHECK_EQ(shmemx_heap_create(SHMEM_TEAM_INVALID, SHMEMX_MEM_HOST, NULL, 0, &heap),
           SHMEMX_ERR_INVALID);
  CHECK(!heap);
}

CASE(released_block_is_freed_once_all_have_released_it) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, MIB);
  void *blocks[20];
  for (int i = 0; i < 20; i++) blocks[i] = shmemx_heap_malloc(heap, 64);
  for (int i = 0; i < 19; i++) shmemx_heap_release(heap, blocks[(i + 5 * me) % 19]);
  if (me) shmemx_heap_release(heap, blocks[19]);
  void *other = shmemx_heap_malloc(heap, 64);
  CHECK_EQ(figure(heap, SHMEMX_STAT_BLOCKS), 2);
  if (!me) shmemx_heap_release(heap, blocks[19]);
  shmemx_heap_free(heap, other);
  CHECK_EQ(figure(heap, SHMEMX_STAT_USED), 0);
  shmemx_heap_destroy(heap);
}

CASE(hint_skips_the_barrier) {
  static int turn;
  shmem_int_wait_until(&turn, SHMEM_CMP_EQ, me);
  long *word = shmem_malloc_with_hints(sizeof *word, SHMEMX_MALLOC_NO_BARRIER);
  if (right) shmem_int_atomic_set(&turn, right, right);
  shmem_barrier_all();
  shmem_long_p(word, me, right);
  shmem_barrier_all();
  CHECK_EQ(*word, left);
  shmem_free(word);
}

static void *churn(void *heap) {
  for (size_t size = 1; size < 2000; size++) {
    char *block = shmemx_heap_malloc(heap, size);
    if (!block) continue;
    fill(block, size, (uintptr_t)&block);
    CHECK(is_filled(block, size, (uintptr_t)&block));
    shmemx_heap_free(heap, block);
  }
  return NULL;
}

CASE(heap_of_one_pe_serves_many_threads) {
  shmemx_heap_t heap = make_heap(SHMEMX_TEAM_SELF, MIB);
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, churn, heap);
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  CHECK_EQ(figure(heap, SHMEMX_STAT_BLOCKS), 0);
  CHECK_GE(figure(heap, SHMEMX_STAT_PEAK), 1999);
  shmemx_heap_destroy(heap);
}

CASE(host_memory_comes_on_demand_and_goes_back) {
  shmemx_heap_t heap;
  CHECK_EQ(shmemx_heap_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, "dlmalloc", 1024 * MIB, &heap), 0);
  char *block = shmemx_heap_malloc(heap, 512 * MIB);
  size_t before = process_figure("VmRSS");
  memset(block, 1, 32 * MIB);
  CHECK_GT(process_figure("VmRSS"), before + 24 * MIB);
  shmemx_heap_free(heap, block);
  CHECK_LT(process_figure("VmRSS"), before + 8 * MIB);
  CHECK_EQ(figure(heap, SHMEMX_STAT_COMMITTED), 0);
  shmemx_heap_destroy(heap);
}

CASE(small_pinned_blocks_share_locked_pages) {
  static void *blocks[1000];
  shmemx_heap_t heap;
  CHECK_EQ(shmemx_heap_create(SHMEMX_TEAM_SELF, SHMEMX_MEM_PINNED, NULL, MIB, &heap), 0);
  size_t before = process_figure("VmLck");
  for (int i = 0; i < 1000; i++) blocks[i] = shmemx_heap_malloc(heap, 256);
  size_t locked = process_figure("VmLck") - before;
  CHECK_GE(locked, 250 * KIB);
  CHECK_LE(locked, 256 * KIB);
  for (int i = 0; i < 1000; i++) shmemx_heap_free(heap, blocks[i]);
  CHECK_LE(process_figure("VmLck") - before, 64 * KIB);
  shmemx_heap_destroy(heap);
}
