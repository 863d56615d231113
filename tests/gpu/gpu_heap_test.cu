// Heaps in the memory that kernels reach, and staged copies to it.
#include "gpu_harness.h"
#include "queue_model.h"

namespace {

__global__ void count_up(int *words, size_t count, int first) {
  for (size_t i = threadIdx.x; i < count; i += blockDim.x) words[i] = first + static_cast<int>(i);
}

__global__ void stall(const volatile int *go) {
  while (!*go) continue;
}

__global__ void store(volatile int *word) { *word = 1; }

void check_counts(const int *words, size_t count, int first) {
  std::vector<int> copy = download(words, count);
  for (size_t i = 0; i < count; i++) CHECK(copy[i] == first + static_cast<int>(i));
}

}  // namespace

CASE(kernels_reach_every_kind_of_memory_under_every_strategy) {
  require_gpu();
  for (shmemx_mem_t memory : {SHMEMX_MEM_PINNED, SHMEMX_MEM_MANAGED, SHMEMX_MEM_DEVICE}) {
    for (const char *strategy : {"single", "pow2bins", "dlmalloc", "pinned"}) {
      if (memory == SHMEMX_MEM_DEVICE && strcmp(strategy, "pinned") == 0) continue;
      shmemx_heap_t heap = make_heap_with(SHMEM_TEAM_WORLD, memory, 16 * MIB, strategy);
      for (size_t count : {size_t{10}, size_t{1500}, size_t{100000}}) {
        auto *words = static_cast<int *>(shmemx_heap_malloc(heap, count * sizeof(int)));
        void *neighbour = shmemx_heap_malloc(heap, 100);
        CHECK(reinterpret_cast<uintptr_t>(words) % (memory == SHMEMX_MEM_DEVICE ? 256 : 16) == 0);
        count_up<<<1, 256>>>(words, count, me);
        check_counts(words, count, me);
        words = static_cast<int *>(shmemx_heap_realloc(heap, words, 3 * count * sizeof(int)));
        check_counts(words, count, me);
        count_up<<<1, 256>>>(words, 3 * count, 7);
        check_counts(words, 3 * count, 7);
        shmemx_heap_free(heap, words);
        words = static_cast<int *>(shmemx_heap_calloc(heap, 3 * count, sizeof(int)));
        CHECK(download(words, 3 * count) == std::vector<int>(3 * count));
        shmemx_heap_free(heap, words);
        shmemx_heap_free(heap, neighbour);
      }
      shmemx_heap_destroy(heap);
    }
  }
}

CASE(device_heap_grows_and_gives_memory_back) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 0);
  CHECK(shmemx_heap_stat(heap, SHMEMX_STAT_COMMITTED) == 0);
  auto *words = static_cast<int *>(shmemx_heap_malloc(heap, 1024 * MIB));
  int *last = words + 256 * MIB - 1000;
  count_up<<<1, 256>>>(last, 1000, me);
  GPU_CALL(DeviceSynchronize());
  shmem_barrier_all();
  CHECK(shmem_int_g(last + 999, right) == right + 999);
  shmemx_heap_free(heap, words);
  CHECK(shmemx_heap_stat(heap, SHMEMX_STAT_COMMITTED) <= 256 * MIB);
  shmemx_heap_destroy(heap);
}

CASE(copies_take_effect_in_order_on_the_gpu) {
  require_gpu();
  GPU(Stream_t) stream;
  shmemx_queue_t queue;
  GPU_CALL(StreamCreate(&stream));
  CHECK(shmemx_queue_create(stream, &queue) == 0);
  for (shmemx_mem_t memory : {SHMEMX_MEM_DEVICE, SHMEMX_MEM_PINNED}) {
    shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, memory, 32 * MIB);
    size_t size = memory == SHMEMX_MEM_DEVICE ? 20 * MIB : MIB;
    check_queue_against_model(queue, static_cast<char *>(shmemx_heap_malloc(heap, size)), size,
                              right);
    shmemx_heap_destroy(heap);
  }
  char *own;
  GPU_CALL(Malloc(&own, MIB));
  check_queue_against_model(queue, own, MIB, me);
  shmemx_queue_destroy(queue);
  GPU_CALL(Free(own));
  GPU_CALL(StreamDestroy(stream));
}

CASE(put_has_read_its_stack_source_behind_a_stalled_stream) {
  shmemx_heap_t pinned = make_heap(SHMEMX_TEAM_SELF, SHMEMX_MEM_PINNED, MIB);
  shmemx_heap_t device = make_heap(SHMEMX_TEAM_SELF, SHMEMX_MEM_DEVICE, 4 * MIB);
  auto *go = static_cast<volatile int *>(shmemx_heap_calloc(pinned, 1, sizeof(int)));
  auto *words = static_cast<int *>(shmemx_heap_calloc(device, 200000, sizeof(int)));
  GPU(Stream_t) stream;
  shmemx_queue_t queue;
  GPU_CALL(StreamCreate(&stream));
  CHECK(shmemx_queue_create(stream, &queue) == 0);

  stall<<<1, 1, 0, stream>>>(go);
  int done = 0;
  for (int count : {1, 16, 1000, 100000, 3}) {
    int on_stack[100000];
    for (int i = 0; i < count; i++) on_stack[i] = done + i;
    CHECK(shmemx_queue_put(queue, words + done, on_stack, count * sizeof(int), me) == 0);
    for (volatile int &word : on_stack) word = -1;
    done += count;
  }
  CHECK(shmemx_queue_flush(queue) == 0 && GPU(StreamQuery)(stream) == GPU(ErrorNotReady));
  *go = 1;
  GPU_CALL(StreamSynchronize(stream));
  check_counts(words, done, 0);
  shmemx_queue_destroy(queue);
  GPU_CALL(StreamDestroy(stream));
  shmemx_heap_destroy(device);
  shmemx_heap_destroy(pinned);
}

SCENARIO(wait_reports_a_failed_stream) {
  harness_start();
  void *word = shmemx_heap_malloc(make_heap(SHMEMX_TEAM_SELF, SHMEMX_MEM_DEVICE, MIB), 8);
  shmemx_queue_t queue;
  CHECK(shmemx_queue_create(nullptr, &queue) == 0);
  store<<<1, 1>>>(nullptr);
  CHECK(shmemx_queue_put(queue, word, &queue, 8, me) == 0);
  CHECK(shmemx_queue_wait(queue) == SHMEMX_ERR_GPU);
}
