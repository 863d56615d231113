/* Staged copies to host memory, and the hot paths' promise not to allocate. */
#include "queue_model.h"

CASE(copies_take_effect_in_order) {
  shmemx_queue_t queue;
  char *remote = shmem_malloc(3 * MIB);
  CHECK_EQ(shmemx_queue_create(NULL, &queue), 0);
  check_queue_against_model(queue, remote, 3 * MIB, right);
  shmemx_queue_destroy(queue);
  shmem_free(remote);
}

CASE(bad_copies_are_refused_and_the_queue_goes_on) {
  static long word;
  long local = 5;
  shmemx_queue_t queue;
  CHECK_EQ(shmemx_queue_create(NULL, &queue), 0);
  CHECK_EQ(shmemx_queue_put(queue, &word, &local, sizeof word, npes), SHMEMX_ERR_INVALID);
  CHECK_EQ(shmemx_queue_put(queue, &local, &word, sizeof word, me), SHMEMX_ERR_INVALID);
  CHECK_EQ(shmemx_queue_put(queue, &word, NULL, sizeof word, me), SHMEMX_ERR_INVALID);
  CHECK_EQ(shmemx_queue_put(queue, &word, &local, SIZE_MAX, me), SHMEMX_ERR_INVALID);
  CHECK_EQ(shmemx_queue_put(queue, NULL, NULL, 0, me), 0);
  CHECK_EQ(shmemx_queue_put(queue, &word, &local, sizeof word, right), 0);
  shmemx_queue_destroy(queue);
  shmem_barrier_all();
  CHECK_EQ(word, 5);
}

static _Thread_local long allocations;

/* Between nodes, MPI grows its own pools now and then. */
static bool counts_all;
#define COUNT() (allocations += counts_all || is_in_library(__builtin_return_address(0)))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

void *malloc(size_t size) { return COUNT(), __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return COUNT(), __libc_calloc(count, size); }
void *realloc(void *block, size_t size) { return COUNT(), __libc_realloc(block, size); }

CASE(hot_paths_never_call_malloc) {
  static long words[2][8192];
  shmemx_queue_t queue;
  long before = allocations;
  counts_all = shmem_team_n_pes(SHMEM_TEAM_SHARED) == npes;
  CHECK_EQ(shmemx_queue_create(NULL, &queue), 0);
  CHECK_GT(allocations, before); /* the count sees the library's calls */
  for (int round = 0; round <= 500; round++) {
    /* The GPU's runtime and MPI may set themselves up in the first round. */
    if (round == 1) before = allocations;
    shmem_long_put(words[0], words[1], 64, right);
    shmem_long_atomic_fetch_add(&words[0][100], 1, right);
    CHECK_EQ(shmemx_queue_put(queue, words[0] + 200, words[1], round % 2 ? 64 : 40000, right), 0);
    shmem_barrier_all();
  }
  CHECK_EQ(allocations, before);
  shmemx_queue_destroy(queue);
}
