/* Messages reach device memory while the stand-in GPU holds up the program's context. */
#include <sched.h>

#include "../gpu/fake_gpu.h"
#include "make_heap.h"

enum { LARGEST = (3 << 20) + 5 };
static char sent[LARGEST], received[LARGEST];

static void hold(bool is_held) {
  shmem_barrier_all();
  fake_gpu_set_held(is_held);
  shmem_barrier_all();
}

static shmemx_heap_t remote_device_heap(void) {
  if (is_near(right)) harness_skip("it needs PEs on different nodes");
  return make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 64 * MIB);
}

CASE(second_context_opens_only_for_messages) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  CHECK_EQ(fake_gpu_second_contexts(), !is_near(right));
  shmemx_heap_destroy(heap);
}

CASE(puts_and_gets_of_all_sizes_arrive) {
  shmemx_heap_t heap = remote_device_heap();
  char *block = shmemx_heap_malloc(heap, LARGEST + 1);
  hold(true);
  for (size_t size = 1; size <= LARGEST;
       size = size < LARGEST / 7 ? size * 7 : size + LARGEST / 3) {
    fill(sent, size, size + (size_t)me);
    shmem_putmem(block + 1, sent, size, right);
    shmem_getmem(received, block + 1, size, right);
    CHECK(is_filled(received, size, size + (size_t)me));
    shmem_barrier_all();
    shmem_getmem(received, block + 1, size, me);
    CHECK(is_filled(received, size, size + (size_t)left));
    shmem_barrier_all();
  }
  hold(false);
  shmemx_heap_destroy(heap);
}

CASE(atomics_take_effect_once) {
  enum { ROUNDS = 50 };
  shmemx_heap_t heap = remote_device_heap();
  long *words = shmemx_heap_calloc(heap, 2, sizeof *words);
  for (long pass = 0; pass < 2; pass++) {
    hold(pass == 0);
    for (long round = pass * ROUNDS; round < (pass + 1) * ROUNDS; round++) {
      shmem_long_atomic_add(&words[0], me + 1, 0);
      CHECK_EQ(shmem_long_atomic_fetch_inc(&words[1], right), round);
    }
  }
  shmem_barrier_all();
  CHECK_EQ(shmem_long_atomic_fetch(&words[0], 0), (long)ROUNDS * npes * (npes + 1));
  shmemx_heap_destroy(heap);
}

CASE(kernel_sends_from_a_heap) {
  shmemx_heap_t heap = remote_device_heap();
  char *source = shmemx_heap_malloc(heap, LARGEST);
  char *dest = shmemx_heap_malloc(heap, LARGEST);
  uint64_t *signal = shmemx_heap_calloc(heap, 1, sizeof *signal);
  fill(sent, LARGEST, (uint64_t)me);
  shmem_putmem(source, sent, LARGEST, me);
  shmem_barrier_all();
  fake_stream_set_idle(true);
  shmemx_putmem_signal_on_stream(dest, source, LARGEST, signal, 1, SHMEM_SIGNAL_ADD, right, NULL);
  shmemx_signal_wait_until_on_stream(signal, SHMEM_CMP_EQ, 1, NULL);
  hold(true);
  fake_stream_set_idle(false);
  fake_stream_wait(NULL);
  shmem_getmem(received, dest, LARGEST, me);
  CHECK(is_filled(received, LARGEST, (uint64_t)left));
  hold(false);
  shmemx_heap_destroy(heap);
}

/* PE 1's atomic finds no room on PE 0's GPU, so all that follows it must wait, and nothing else. */
CASE(sender_that_waits_for_the_gpu_holds_up_only_itself) {
  static long later, probe;
  if (npes < 3) return;
  shmemx_heap_t heap = remote_device_heap();
  long *words = shmemx_heap_calloc(heap, 2, sizeof *words);
  fake_gpu_set_full(true);
  shmem_barrier_all();
  if (me == 1) {
    shmem_long_p(&probe, 1, 0);
    shmem_long_atomic_add(&words[0], 5, 0);
    shmem_fence();
    shmem_long_p(&later, 1, 0);
    shmem_quiet();
  } else if (me == 2) {
    while (!shmem_long_atomic_fetch(&probe, 0)) sched_yield();
    shmem_long_p(&words[1], 7, 0);
    CHECK_EQ(shmem_long_g(&words[1], 0), 7);
    CHECK_EQ(shmem_long_g(&words[0], 0), 0);
    CHECK_EQ(shmem_long_g(&later, 0), 0);
    shmem_long_atomic_set(&probe, 2, 0);
  } else if (me == 0) {
    shmem_long_wait_until(&probe, SHMEM_CMP_EQ, 2);
    fake_gpu_set_full(false);
    shmem_long_wait_until(&later, SHMEM_CMP_EQ, 1);
    CHECK_EQ(shmem_long_g(&words[0], me), 5);
  }
  fake_gpu_set_full(false);
  shmemx_heap_destroy(heap);
}

/* Each flag parks its sender, until the backlog is full and the network holds the rest back. */
CASE(flood_keeps_its_order) {
  enum { PIECES = 3000, WORDS = 64 };
  static long flag;
  shmemx_heap_t heap = remote_device_heap();
  long(*pieces)[WORDS] = shmemx_heap_calloc(heap, PIECES, sizeof *pieces);
  for (long i = 0; i < PIECES; i++) {
    long piece[WORDS];
    for (int k = 0; k < WORDS; k++) piece[k] = i + 1;
    shmem_long_put(pieces[i], piece, WORDS, right);
    shmem_fence();
    shmem_long_p(&flag, i + 1, right);
  }
  for (long seen = 0; seen < PIECES;) {
    shmem_long_wait_until(&flag, SHMEM_CMP_GT, seen);
    seen = shmem_long_atomic_fetch(&flag, me);
    CHECK_EQ(shmem_long_g(&pieces[seen - 1][WORDS - 1], me), seen);
  }
  shmemx_heap_destroy(heap);
}
