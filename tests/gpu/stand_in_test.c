/* The stand-in GPU is as strict as the other tests need it to be. */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "fake_gpu.h"
#include "make_heap.h"

/* A system call reports a fault, where a load would end the process. */
static bool cpu_can_read(const void *address) {
  int ends[2];
  CHECK_EQ(pipe(ends), 0);
  bool can = write(ends[1], address, 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return can;
}

CASE(device_memory_is_open_only_to_kernels) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  long *word = shmemx_heap_calloc(heap, 1, sizeof *word);
  CHECK(!cpu_can_read(word));
  CHECK(!cpu_can_read(fake_gpu_malloc(1)));
  fake_kernel_enter();
  *word = 7;
  fake_kernel_leave();
  CHECK_EQ(shmem_long_g(word, me), 7);
  CHECK(!cpu_can_read(word));
  shmemx_heap_destroy(heap);
}

CASE(streams_run_late_and_each_by_itself) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_PINNED, MIB);
  long *words = shmemx_heap_calloc(heap, 3, sizeof *words);
  void *other_stream = words;
  fake_stream_set_idle(true);
  shmemx_long_put_on_stream(&words[1], &words[0], 1, me, NULL);
  shmemx_long_put_on_stream(&words[2], &words[0], 1, me, other_stream);
  words[0] = 5;
  fake_stream_wait(other_stream);
  CHECK_EQ(words[1], 0);
  CHECK_EQ(words[2], 5);
  fake_stream_set_idle(false);
  shmem_long_wait_until(&words[1], SHMEM_CMP_EQ, 5);
  shmemx_heap_destroy(heap);
}

static void *put_on_stream(void *word) {
  shmemx_long_put_on_stream(word, (long *)word + 1, 1, me, NULL);
  return NULL;
}

CASE(blocking_call_holds_copies_up) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_PINNED, MIB);
  long *words = shmemx_heap_calloc(heap, 2, sizeof *words);
  pthread_t thread;
  words[1] = 9;
  fake_gpu_set_held(true);
  CHECK_EQ(pthread_create(&thread, NULL, put_on_stream, words), 0);
  while (!fake_gpu_held_calls()) sched_yield();
  fake_stream_wait(NULL);
  CHECK_EQ(words[0], 0);
  fake_gpu_set_held(false);
  CHECK_EQ(pthread_join(thread, NULL), 0);
  fake_stream_wait(NULL);
  CHECK_EQ(words[0], 9);
  shmemx_heap_destroy(heap);
}
