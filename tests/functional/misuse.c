/* Programs that misuse the library or reach a limit. jobs_test.cpp checks their messages. */
#include <shmemx_device.h>
#include <shmemx_strategy.h>
#include <stdlib.h>

#include "harness.h"

static long word;
static const long constant = 1;

static volatile char *block;

static size_t skew;

static int find_with_skew(void *state, size_t size, size_t alignment, shmemx_span_t *span) {
  int found = shmemx_strategy_find("single")->find(state, size, alignment, span);
  span->offset += skew;
  return found;
}

static void allocate_with_skew(size_t bytes) {
  static shmemx_strategy_t table;
  shmemx_heap_t heap;
  table = *shmemx_strategy_find("single");
  table.name = "skewed";
  table.find = find_with_skew;
  skew = bytes;
  CHECK(!shmemx_strategy_register(&table));
  CHECK(!shmemx_heap_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, "skewed", MIB, &heap));
  shmemx_heap_malloc(heap, 64);
}

static shmem_team_t copy_of_world(void) {
  shmem_team_t team;
  CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team), 0);
  return team;
}

/* A scenario whose body runs between the start and shmem_finalize. */
#define MISUSE(name)                \
  static void body_of_##name(void); \
  SCENARIO(name) {                  \
    harness_start();                \
    body_of_##name();               \
    shmem_finalize();               \
  }                                 \
  static void body_of_##name(void)

SCENARIO(no_init) { shmem_malloc(8); }

MISUSE(bad_pe) {
  if (me == 1) shmem_long_p(&word, 1, npes);
}

MISUSE(negative_pe) {
  if (me == 1) shmem_long_atomic_inc(&word, -1);
}

MISUSE(stack_address) {
  long local = 0;
  if (me == 1) shmem_long_put(&local, &word, 1, 0);
}

MISUSE(put_to_constant) {
  if (me == 1) shmem_long_p((long *)&constant, 2, 0);
}

MISUSE(overlong_get) {
  if (me == 1) shmem_long_get(&word, &word, SIZE_MAX / 4, 0);
}

MISUSE(double_free) {
  void *taken = shmem_malloc(8);
  shmem_free(taken);
  shmem_free(taken);
}

MISUSE(foreign_free) { shmem_free(&word); }

MISUSE(inner_free) { shmem_free((char *)shmem_malloc(64) + 16); }

MISUSE(different_frees) {
  void *blocks[] = {shmem_malloc(8), shmem_malloc(8)};
  shmem_free(blocks[me % 2]);
}

MISUSE(different_calls) {
  if (me)
    shmem_malloc(8);
  else
    shmem_barrier_all();
}

MISUSE(different_roots) { shmem_long_broadcast(SHMEM_TEAM_WORLD, &word, &word, 1, me); }

MISUSE(different_sizes) { shmem_malloc(me ? 2000 : 1000); }

MISUSE(different_skipped_sizes) {
  shmem_malloc_with_hints(me ? 2000 : 1000, SHMEMX_MALLOC_NO_BARRIER);
  shmem_barrier_all();
}

MISUSE(early_exit) {
  if (me) exit(0);
  shmem_barrier_all();
}

MISUSE(early_exit_from_team) {
  shmem_team_t team = copy_of_world();
  if (me) exit(0);
  shmem_team_sync(team);
}

MISUSE(early_exit_from_active_set) {
  static long psync[SHMEM_BARRIER_SYNC_SIZE];
  if (me == 1) exit(0);
  if (me == 0) shmem_barrier(0, 0, 2, psync);
}

MISUSE(destroyed_team) {
  shmem_team_t team = copy_of_world();
  shmem_team_destroy(team);
  shmem_team_sync(team);
}

MISUSE(unheld_lock) {
  if (me == 1) shmem_clear_lock(&word);
}

MISUSE(foreign_slab_free) {
  shmemx_slab_t slab;
  shmemx_slab_create(SHMEMX_HEAP_DEFAULT, NULL, MIB, &slab);
  shmemx_slab_free(slab, &word);
}

MISUSE(early_finalize_from_team) {
  shmem_team_t team = copy_of_world();
  if (me == 0) shmem_team_sync(team);
}

/* These are wrong only under ROCSHMEM_CHECK or AddressSanitizer. */
MISUSE(store_after_end) {
  block = shmem_malloc(100);
  if (me == 1) block[100] = 1;
  shmem_free((void *)block);
}

MISUSE(store_before_start) {
  block = shmem_malloc(100);
  if (me == 1) block[-1] = 1;
}

MISUSE(store_after_free) {
  block = shmem_malloc(100);
  shmem_free((void *)block);
  if (me == 1) block[40] = 1;
}

MISUSE(put_past_end) {
  block = shmem_calloc(100, 1);
  if (me == 1) shmem_putmem((char *)block + 96, &word, 8, 0);
}

MISUSE(get_after_free) {
  block = shmem_malloc(100);
  shmem_free((void *)block);
  if (me == 1) shmem_char_g((char *)block, 0);
}

MISUSE(atomic_between_blocks) {
  long *words = shmem_malloc(8);
  if (me == 1) shmem_long_atomic_inc(words + 2, 0);
}

MISUSE(leak) {
  for (int i = 0; i < 3; i++) shmem_malloc(1000);
  shmem_free(shmem_malloc(8));
}

MISUSE(misaligned_strategy) { allocate_with_skew(8); }

MISUSE(outlying_strategy) { allocate_with_skew(MIB); }

MISUSE(exhaustion) {
  CHECK(!shmem_malloc(2 * MIB));
  CHECK(!shmem_malloc(3 * MIB));
  CHECK(shmem_malloc(MIB));
}

MISUSE(lock_limit) {
  CHECK(!shmem_malloc(MIB));
  CHECK(shmem_malloc(4 * KIB));
  CHECK_EQ(process_figure("VmLck"), 4 * KIB);
}

MISUSE(no_gpu) {
  shmemx_heap_t heap;
  CHECK_EQ(shmemx_heap_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, NULL, 0, &heap),
           SHMEMX_ERR_NO_GPU);
  CHECK_EQ(shmemx_heap_create(SHMEMX_TEAM_SELF, SHMEMX_MEM_MANAGED, NULL, MIB, &heap),
           SHMEMX_ERR_NO_GPU);
}
