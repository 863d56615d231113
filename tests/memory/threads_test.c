/* Heaps that several threads of a PE use at once. Each scenario hangs or fails if they collide. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "make_heap.h"

static void start_with_threads(void) {
  int level;
  CHECK_EQ(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &level), 0);
  harness_start();
}

static void finish(void) {
  shmem_finalize();
  shmem_finalize();
}

static int go;
static atomic_bool is_allocating;
static void *spare;

/* The other PEs join PE 0's allocation only after this thread is done. */
static void *read_figures_then_let_others_go(void *heap) {
  while (!atomic_load(&is_allocating)) usleep(1000);
  for (int i = 0; i < 20; i++) {
    usleep(2000);
    CHECK_EQ(shmemx_heap_stat(heap, SHMEMX_STAT_SIZE), MIB);
    CHECK_EQ(shmemx_heap_stat(heap, SHMEMX_STAT_BLOCKS), 1U);
    CHECK_EQ(shmemx_heap_stat(heap, SHMEMX_STAT_USED), 8 * KIB);
    CHECK_GE(shmemx_heap_stat(heap, SHMEMX_STAT_COMMITTED), 8 * KIB);
    CHECK_GE(shmemx_heap_stat(heap, SHMEMX_STAT_LARGEST_FREE), MIB / 2);
  }
  shmemx_heap_release(heap, spare);
  for (int pe = 1; pe < npes; pe++) shmem_int_atomic_inc(&go, pe);
  return NULL;
}

/* In pinned memory LARGEST_FREE searches too, between the allocation's search and its take. */
static void allocate_beside_a_reader(shmemx_mem_t memory, const char *strategy, int round) {
  pthread_t reader = 0;
  shmemx_heap_t heap = make_heap_with(SHMEM_TEAM_WORLD, memory, MIB, strategy);
  void *hole = shmemx_heap_malloc(heap, 8 * KIB);
  spare = shmemx_heap_malloc(heap, 8 * KIB);
  shmemx_heap_free(heap, hole);
  atomic_store(&is_allocating, false);
  if (me == 0)
    CHECK_EQ(pthread_create(&reader, NULL, read_figures_then_let_others_go, heap), 0);
  else
    shmem_int_wait_until(&go, SHMEM_CMP_EQ, round);

  atomic_store(&is_allocating, true);
  void *block = shmemx_heap_malloc(heap, 8 * KIB);
  CHECK_EQ(block, hole);
  if (me == 0)
    pthread_join(reader, NULL);
  else
    shmemx_heap_release(heap, spare);
  shmemx_heap_free(heap, block);
  CHECK_EQ(shmemx_heap_stat(heap, SHMEMX_STAT_LARGEST_FREE), MIB);
  shmemx_heap_destroy(heap);
}

SCENARIO(local_calls_do_not_wait_for_a_collective_one) {
  start_with_threads();
  allocate_beside_a_reader(SHMEMX_MEM_HOST, "dlmalloc", 1);
  allocate_beside_a_reader(SHMEMX_MEM_PINNED, "dlmalloc", 2);
  allocate_beside_a_reader(SHMEMX_MEM_PINNED, "pow2bins", 3);
  finish();
}

static void *allocate_and_exchange(void *heap) {
  for (long i = 1; i <= 100; i++) {
    long *word = shmemx_heap_calloc(heap, (size_t)i, sizeof *word);
    CHECK(word);
    shmem_long_p(word, i * 100 + me, right);
    word = shmemx_heap_realloc(heap, word, 4 * KIB);
    CHECK_EQ(*word, i * 100 + left);
    shmemx_heap_free(heap, word);
  }
  if (heap != SHMEMX_HEAP_DEFAULT) shmemx_heap_destroy(heap);
  return NULL;
}

SCENARIO(threads_allocate_on_different_heaps_at_once) {
  enum { THREADS = 3 };
  shmemx_heap_t heaps[THREADS] = {SHMEMX_HEAP_DEFAULT};
  pthread_t threads[THREADS];
  start_with_threads();
  for (int i = 1; i < THREADS; i++) heaps[i] = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, MIB);
  for (int i = 0; i < THREADS; i++)
    CHECK_EQ(pthread_create(&threads[i], NULL, allocate_and_exchange, heaps[(i + me) % THREADS]),
             0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  finish();
}

static atomic_bool is_done;

static void *put_until_done(void *word) {
  for (long i = 0; !atomic_load(&is_done); i++) {
    shmem_long_p(word, i, me);
    CHECK_EQ(*(long *)word, i);
    CHECK(!shmem_addr_accessible(&i, me));
  }
  return NULL;
}

SCENARIO(lookups_stay_right_while_heaps_come_and_go) {
  enum { COUNT = 64 };
  shmemx_heap_t heaps[COUNT] = {0};
  pthread_t thread;
  uint64_t seed = 1;
  start_with_threads();
  void *word = shmemx_heap_malloc(make_heap(SHMEMX_TEAM_SELF, SHMEMX_MEM_HOST, MIB), sizeof(long));
  CHECK_EQ(pthread_create(&thread, NULL, put_until_done, word), 0);
  for (int step = 0; step < 2000; step++) {
    shmemx_heap_t *heap = &heaps[next_random(&seed) % COUNT];
    if (*heap) {
      char *base = shmemx_heap_base(*heap);
      CHECK(shmem_addr_accessible(base, me) && shmem_addr_accessible(base + MIB - 1, me));
      CHECK(!shmem_addr_accessible(base + MIB, me));
      shmemx_heap_destroy(*heap);
      CHECK(!shmem_addr_accessible(base, me));
    }
    *heap = make_heap(SHMEMX_TEAM_SELF, SHMEMX_MEM_HOST, MIB);
  }
  atomic_store(&is_done, true);
  pthread_join(thread, NULL);
  finish();
}
