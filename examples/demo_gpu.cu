// The blocks of a kernel allocate buffers from a slab that was given no size, and grows meanwhile.
// The host fills them through staged copies, and a second kernel sums and frees them.
#include <shmemx_device.h>

#include <vector>

#include "gpu_runtime.h"

constexpr int BUFFERS = 4096, LONGEST = 5000;

__host__ __device__ unsigned length_of(unsigned buffer) { return 1 + buffer * 37 % LONGEST; }

__global__ void allocate(shmemx_slab_t slab, int **buffers) {
  void *buffer = shmemx_slab_malloc_block(slab, length_of(blockIdx.x) * sizeof(int));
  if (threadIdx.x == 0) buffers[blockIdx.x] = static_cast<int *>(buffer);
}

__global__ void sum_and_free(shmemx_slab_t slab, int **buffers, int *sums) {
  int *buffer = buffers[blockIdx.x];
  for (unsigned i = threadIdx.x; i < length_of(blockIdx.x); i += blockDim.x)
    atomicAdd(&sums[blockIdx.x], buffer[i]);
  shmemx_slab_free_block(slab, buffer);
}

int main() {
  if (!has_gpu()) return report_no_gpu();
  shmemx_heap_t heap;
  shmemx_slab_t slab;
  shmemx_queue_t queue;
  shmem_init();
  int me = shmem_my_pe();
  if (shmemx_heap_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, nullptr, 0, &heap) ||
      shmemx_slab_create(heap, nullptr, 0, &slab) || shmemx_queue_create(nullptr, &queue))
    shmem_global_exit(1);
  auto **buffers = static_cast<int **>(shmemx_heap_malloc(heap, BUFFERS * sizeof(int *)));
  auto *sums = static_cast<int *>(shmemx_heap_calloc(heap, BUFFERS, sizeof(int)));

  std::vector<int *> addresses(BUFFERS);
  size_t before = shmemx_slab_stat(slab, SHMEMX_STAT_COMMITTED);
  allocate<<<BUFFERS, 128>>>(slab, buffers);
  int failed = shmemx_queue_get(queue, addresses.data(), buffers, BUFFERS * sizeof(int *), me);
  failed |= shmemx_queue_wait(queue);
  size_t used = shmemx_slab_stat(slab, SHMEMX_STAT_USED);
  size_t after = shmemx_slab_stat(slab, SHMEMX_STAT_COMMITTED);
  // With ROCSHMEM_SLAB_SIZE, or in memory that cannot grow, all of it is there from the start.
  bool is_fixed = before >= shmemx_slab_stat(slab, SHMEMX_STAT_SIZE);
  bool is_size_right = after >= used && (is_fixed ? after == before : after > before);
  printf("PE %d: the slab had %zu KiB committed before the kernel, and %zu KiB after it: %s\n", me,
         before >> 10, after >> 10,
         !is_size_right ? "WRONG"
         : is_fixed     ? "its size is fixed"
                        : "it grew inside the kernel");

  std::vector<int> expected(BUFFERS);
  for (int buffer = 0; buffer < BUFFERS && !failed; buffer++) {
    int values[LONGEST];  // used again at once: the put has read it
    for (int i = 0; i < static_cast<int>(length_of(buffer)); i++)
      expected[buffer] += values[i] = buffer + i + me;
    failed |=
        shmemx_queue_put(queue, addresses[buffer], values, length_of(buffer) * sizeof(int), me);
  }
  if (failed || shmemx_queue_flush(queue)) shmem_global_exit(1);

  std::vector<int> found(BUFFERS);
  sum_and_free<<<BUFFERS, 128>>>(slab, buffers, sums);
  shmemx_queue_get(queue, found.data(), sums, BUFFERS * sizeof(int), me);
  bool is_right = !shmemx_queue_wait(queue) && found == expected;
  printf("PE %d: %d kernel blocks took %zu KiB of a slab, and %zu bytes are left in use: %s\n", me,
         BUFFERS, used >> 10, shmemx_slab_stat(slab, SHMEMX_STAT_USED),
         is_right ? "all sums correct" : "WRONG");
  shmemx_queue_destroy(queue);
  shmem_finalize();
  return !is_right || !is_size_right;
}
