/* Host calls with device or managed memory on either side. It runs with a GPU or its stand-in. */
#include "make_heap.h"
#include "queue_model.h"

enum { LONGS = 300000 };

static long model[LONGS], seen[LONGS];

static bool holds(const long *items, size_t count, uint64_t tag) {
  shmem_long_get(seen, items, count, me);
  return is_filled(seen, count * sizeof *seen, tag);
}

static void set(long *items, size_t count, uint64_t tag) {
  fill(model, count * sizeof *model, tag);
  shmem_long_put(items, model, count, me);
  shmem_barrier_all();
}

/* Runs a check with a symmetric block of one kind of memory and a local buffer of another. */
static void for_each_pair(void (*check)(long *remote, long *local)) {
  const shmemx_mem_t kinds[] = {SHMEMX_MEM_DEVICE, SHMEMX_MEM_MANAGED, SHMEMX_MEM_HOST};
  shmemx_heap_t heaps[3];
  for (int i = 0; i < 3; i++) heaps[i] = make_heap(SHMEM_TEAM_WORLD, kinds[i], 32 * MIB);
  for (int i = 0; i < 8; i++) {
    long *remote = shmemx_heap_calloc(heaps[i / 3], LONGS, sizeof(long));
    long *local = shmemx_heap_calloc(heaps[i % 3], LONGS, sizeof(long));
    check(remote, local);
    shmemx_heap_free(heaps[i % 3], local);
    shmemx_heap_free(heaps[i / 3], remote);
  }
  for (int i = 0; i < 3; i++) shmemx_heap_destroy(heaps[i]);
}

static void check_copies(long *remote, long *local) {
  for (size_t count = 3; count <= LONGS; count *= 10) {
    set(local, count, (uint64_t)me);
    shmem_long_put_nbi(remote, local, count, right);
    shmem_barrier_all();
    CHECK(holds(remote, count, (uint64_t)left));
    set(local, count, 99);
    shmem_long_get_nbi(local, remote, count, right);
    shmem_barrier_all();
    CHECK(holds(local, count, (uint64_t)me));
  }
  shmem_long_iput(remote, local, 3, 1, 7, right);
  shmem_quiet();
  shmem_long_iget(local + 100, remote, 1, 3, 7, right);
  CHECK(holds(local + 100, 7, (uint64_t)me));
}

CASE(puts_and_gets) { for_each_pair(check_copies); }

static void check_words(long *remote, long *local) {
  uint64_t *signal = (uint64_t *)&remote[1];
  for (int i = 0; i < 10; i++) shmem_long_atomic_inc(remote, 0);
  set(local, 5000, (uint64_t)me);
  shmem_long_put_signal(remote + 10, local, 5000, signal, 3, SHMEM_SIGNAL_ADD, right);
  CHECK(shmem_signal_wait_until(signal, SHMEM_CMP_NE, 0) == 3 &&
        holds(remote + 10, 5000, (uint64_t)left));
  shmem_long_atomic_fetch_nbi(local, remote, 0);
  shmem_quiet();
  CHECK(shmem_long_g(local, me) == 10L * npes);
  shmem_set_lock(&remote[2]);
  shmem_long_p(&remote[3], shmem_long_g(&remote[3], 0) + 1, 0);
  shmem_clear_lock(&remote[2]);
  if (me == 0) shmem_long_wait_until(&remote[3], SHMEM_CMP_EQ, npes);
}

CASE(atomics_signals_waits_and_locks) { for_each_pair(check_words); }

static void check_collectives(long *dest, long *source) {
  for (size_t count = 1; count <= 40000; count *= 200) {
    set(source, count, (uint64_t)me);
    shmem_long_broadcast(SHMEM_TEAM_WORLD, dest, source, count, npes - 1);
    CHECK(holds(dest, count, (uint64_t)npes - 1));
    shmem_long_fcollect(SHMEM_TEAM_WORLD, dest, source, count);
    CHECK(holds(dest + (size_t)right * count, count, (uint64_t)right));
    shmem_long_max_reduce(SHMEM_TEAM_WORLD, dest, source, count);
    shmem_long_get(seen, dest, count, me);
    long highest = INT64_MIN;
    for (int pe = 0; pe < npes; pe++) {
      fill(model, count * sizeof *model, (uint64_t)pe);
      if (model[count - 1] > highest) highest = model[count - 1];
    }
    CHECK(seen[count - 1] == highest);
    set(source + (size_t)right * count, count, (uint64_t)me + 50);
    shmem_long_alltoall(SHMEM_TEAM_WORLD, dest, source, count);
    CHECK(holds(dest + (size_t)left * count, count, (uint64_t)left + 50));
    shmem_barrier_all();
  }
}

CASE(collectives) { for_each_pair(check_collectives); }

CASE(queue_reaches_the_heaps_of_other_pes) {
  for (shmemx_mem_t memory = SHMEMX_MEM_MANAGED; memory <= SHMEMX_MEM_DEVICE; memory++) {
    shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, memory, 8 * MIB);
    shmemx_queue_t queue;
    CHECK(shmemx_queue_create(NULL, &queue) == 0);
    check_queue_against_model(queue, shmemx_heap_malloc(heap, 2 * MIB), 2 * MIB, right);
    shmemx_queue_destroy(queue);
    shmemx_heap_destroy(heap);
  }
}
