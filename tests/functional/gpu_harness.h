// For cases that need a GPU.
#ifndef TESTS_GPU_HARNESS_H
#define TESTS_GPU_HARNESS_H

#include <vector>

#include "gpu_runtime.h"
#include "harness.h"

inline void require_gpu() {
  if (!has_gpu()) harness_skip("there is no GPU");
}

inline shmemx_heap_t make_heap(shmem_team_t team, shmemx_mem_t memory, size_t size,
                               const char *strategy = nullptr) {
  shmemx_heap_t heap;
  require_gpu();
  CHECK(shmemx_heap_create(team, memory, strategy, size, &heap) == 0);
  return heap;
}

template <typename T>
std::vector<T> download(const T *source, size_t count) {
  std::vector<T> copy(count);
  GPU_CALL(Memcpy(copy.data(), source, count * sizeof(T), GPU(MemcpyDefault)));
  return copy;
}

#endif
