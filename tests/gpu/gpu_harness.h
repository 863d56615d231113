// For cases that need a GPU.
#ifndef TESTS_GPU_HARNESS_H
#define TESTS_GPU_HARNESS_H

#include <vector>

#include "gpu_runtime.h"
#include "make_heap.h"

inline void require_gpu() {
  if (!has_gpu()) harness_skip("there is no GPU");
}

template <typename T>
std::vector<T> download(const T *source, size_t count) {
  std::vector<T> copy(count);
  GPU_CALL(Memcpy(copy.data(), source, count * sizeof(T), GPU(MemcpyDefault)));
  return copy;
}

#endif
