/* A program's threads beside the library's: the progress thread, the copy threads and the one for
 * background tasks. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "make_heap.h"

enum { THREADS = 3, LARGEST = 400000, ROUNDS = 12 };

typedef struct {
  int index;
  char *block; /* LARGEST bytes */
  long *counter;
  uint64_t *signal;
  shmem_team_t team;
} share_t;

static void run_threads(void *(*run)(void *), share_t *shares) {
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) CHECK_EQ(pthread_create(&threads[i], NULL, run, &shares[i]), 0);
  for (int i = 0; i < THREADS; i++) CHECK_EQ(pthread_join(threads[i], NULL), 0);
}

static void *exchange(void *own) {
  const share_t *share = own;
  char *bytes = malloc(LARGEST);
  uint64_t round = 0;
  for (size_t size = 4; size <= LARGEST; size *= 10) {
    fill(bytes, size, size + (size_t)me);
    shmem_putmem_signal(share->block, bytes, size, share->signal, 1, SHMEM_SIGNAL_ADD, right);
    shmem_long_atomic_fetch_inc(share->counter, 0);
    shmem_signal_wait_until(share->signal, SHMEM_CMP_EQ, ++round);
    shmem_getmem(bytes, share->block, size, me);
    CHECK(is_filled(bytes, size, size + (size_t)left));
    shmem_team_sync(share->team);
    shmem_getmem_nbi(bytes, share->block, size, right);
    shmem_quiet();
    CHECK(is_filled(bytes, size, size + (size_t)me));
    shmem_team_sync(share->team);
  }
  free(bytes);
  return NULL;
}

static void *reduce(void *own) {
  const share_t *share = own;
  long *words = (long *)share->block;
  for (size_t count = 1; count <= 10000; count *= 100) {
    shmem_long_p(&words[count - 1], me + share->index, me);
    shmem_quiet();
    shmem_long_max_reduce(share->team, words + count, words, count);
    CHECK_EQ(shmem_long_g(&words[2 * count - 1], me), npes - 1 + share->index);
    shmem_long_broadcast(share->team, words + count, words, count, 0);
    CHECK_EQ(shmem_long_g(&words[2 * count - 1], me), share->index);
  }
  return NULL;
}

static void communicate_in(shmemx_mem_t memory) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, memory, 8 * MIB);
  long *counter = shmemx_heap_calloc(heap, 1, sizeof *counter);
  share_t shares[THREADS];
  for (int i = 0; i < THREADS; i++) {
    shares[i] = (share_t){i, NULL, counter, shmemx_heap_calloc(heap, 1, sizeof(uint64_t))};
    shares[i].block = shmemx_heap_malloc(heap, LARGEST);
    CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &shares[i].team), 0);
  }
  run_threads(exchange, shares);
  shmem_barrier_all();
  CHECK_EQ(shmem_long_g(counter, 0), 6L * THREADS * npes);
  run_threads(reduce, shares);
  for (int i = 0; i < THREADS; i++) shmem_team_destroy(shares[i].team);
  shmemx_heap_destroy(heap);
}

CASE(threads_communicate_in_host_memory) { communicate_in(SHMEMX_MEM_HOST); }
CASE(threads_communicate_in_managed_memory) { communicate_in(SHMEMX_MEM_MANAGED); }
CASE(threads_communicate_in_device_memory) { communicate_in(SHMEMX_MEM_DEVICE); }

/* No thread of the program calls the library meanwhile, so its own threads send and serve. */
CASE(words_travel_while_the_program_sleeps) {
  static _Atomic long turn;
  shmem_ctx_t batched;
  CHECK_EQ(shmem_ctx_create(SHMEM_CTX_PRIVATE, &batched), 0);
  shmem_ctx_session_start(batched, SHMEM_CTX_SESSION_BATCH, NULL, 0);
  for (long round = 1; round <= ROUNDS; round++) {
    shmem_ctx_long_atomic_inc(batched, (long *)&turn, right);
    while (turn < round) usleep(1000);
  }
  shmem_ctx_session_stop(batched);
  shmem_ctx_destroy(batched);
}

/* It lasts long enough for heartbeats too. */
CASE(background_tasks_tend_a_heap_in_use) {
  for (int round = 0; round < ROUNDS; round++) {
    size_t size = (size_t)(2 + round % 3 * 3) * MIB;
    char *block = shmem_calloc(size, 1);
    CHECK_EQ(block[size - 1], 0);
    for (size_t i = 0; i < size; i += 4 * KIB) block[i] = 1;
    block[size - 1] = 1;
    usleep(50000);
    shmem_free(block);
    usleep(50000);
  }
}

/* The second block stays in the heap's cache beyond its limit, which a background task watches. */
CASE(background_task_watches_a_cache_in_use) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, 512 * MIB);
  for (int round = 0; round < ROUNDS; round++) {
    void *block = shmemx_heap_malloc(heap, round < 2 ? 300 * MIB : 4 * MIB);
    CHECK(block);
    shmemx_heap_free(heap, block);
    usleep(10000);
  }
  shmemx_heap_destroy(heap);
}

static void *copy_through_a_queue(void *own) {
  const share_t *share = own;
  char *bytes = malloc(LARGEST);
  shmemx_queue_t queue;
  CHECK_EQ(shmemx_queue_create(NULL, &queue), 0);
  for (size_t size = 4; size <= LARGEST; size *= 10) {
    fill(bytes, size, size);
    for (int i = 0; i < 4; i++)
      CHECK_EQ(shmemx_queue_put(queue, share->block, bytes, size, right), 0);
    memset(bytes, 0, size);
    CHECK_EQ(shmemx_queue_get(queue, bytes, share->block, size, right), 0);
    CHECK_EQ(shmemx_queue_wait(queue), 0);
    CHECK(is_filled(bytes, size, size));
  }
  shmemx_queue_destroy(queue);
  free(bytes);
  return NULL;
}

CASE(queues_share_the_copy_threads) {
  const shmemx_mem_t memories[THREADS] = {SHMEMX_MEM_HOST, SHMEMX_MEM_PINNED, SHMEMX_MEM_DEVICE};
  shmemx_heap_t heaps[THREADS];
  share_t shares[THREADS];
  for (int i = 0; i < THREADS; i++) {
    heaps[i] = make_heap(SHMEM_TEAM_WORLD, memories[i], 2 * MIB);
    shares[i] = (share_t){i, shmemx_heap_malloc(heaps[i], LARGEST)};
  }
  run_threads(copy_through_a_queue, shares);
  for (int i = 0; i < THREADS; i++) shmemx_heap_destroy(heaps[i]);
}
