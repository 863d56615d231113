/* As many heaps as the library and the system allow. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "make_heap.h"

enum { MOST_HEAPS = 4096 };

static shmemx_heap_t heaps[MOST_HEAPS];
static long *words[MOST_HEAPS];

/* Makes heaps until one is refused, which must leave all others usable and make room for a new one
 * once an old one goes. Returns their number. */
static int fill_with_heaps(void) {
  int count = 0;
  int status;
  while (!(status = shmemx_heap_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, NULL, 4 * MIB,
                                       &heaps[count]))) {
    words[count] = shmemx_heap_malloc(heaps[count], sizeof(long));
    CHECK(words[count]);
    CHECK_LT(++count, MOST_HEAPS);
  }
  CHECK_EQ(status, SHMEMX_ERR_NO_MEMORY);
  for (int i = 0; i < count; i++) shmem_long_p(words[i], i + me, right);
  shmem_barrier_all();
  for (int i = 0; i < count; i++) CHECK_EQ(*words[i], i + left);
  shmemx_heap_destroy(heaps[0]);
  shmemx_heap_destroy(heaps[1]);
  heaps[0] = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, 4 * MIB);
  return count;
}

SCENARIO(up_to_the_table_limit) {
  harness_start();
  CHECK_GE(fill_with_heaps(), 4080);
  shmem_finalize();
}

/* Splits a mapping until the system refuses, and then gives some of the pieces back. */
static void leave_mappings(size_t left_over) {
  enum { MOST_PIECES = 1 << 21 };
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char *space = mmap(NULL, MOST_PIECES * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(space != MAP_FAILED);
  size_t pieces = 1;
  while (pieces < MOST_PIECES && !mprotect(space + pieces * page, page, PROT_READ)) pieces += 2;
  CHECK_EQ(munmap(space, left_over * page), 0);
  if (pieces >= MOST_PIECES) harness_skip("vm.max_map_count is too high to reach");
}

/* docs/limits.md says that a heap takes up to 2 mappings more than it has PEs on the node. */
SCENARIO(up_to_the_map_count) {
  enum { LEFT_OVER = 1000, SLACK = 20 };
  harness_start();
  if (me == npes - 1) leave_mappings(LEFT_OVER);
  int count = fill_with_heaps();
  CHECK_GE(count, (LEFT_OVER - SLACK) / (npes + 2));
  CHECK_LE(count, (LEFT_OVER + SLACK) / npes);
  for (int i = 2; i < count; i++) shmemx_heap_destroy(heaps[i]);
  shmem_finalize();
}
