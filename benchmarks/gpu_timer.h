// Times work on the GPU's default stream.
#ifndef BENCHMARKS_GPU_TIMER_H
#define BENCHMARKS_GPU_TIMER_H

#include "gpu_runtime.h"
#include "report.h"

template <long long CYCLES>
__global__ void keep_busy() {
  for (long long start = clock64(); clock64() - start < CYCLES;) continue;
}

template <typename Launch>
double gpu_ns(Launch launch) {
  GPU(Event_t) events[2];
  float milliseconds;
  for (auto &event : events) GPU_CALL(EventCreate(&event));
  keep_busy<60000><<<1, 1>>>();  // so that the host's time to launch stays out of the figure
  GPU_CALL(EventRecord(events[0]));
  launch();
  GPU_CALL(EventRecord(events[1]));
  GPU_CALL(EventSynchronize(events[1]));
  GPU_CALL(GetLastError());
  GPU_CALL(EventElapsedTime(&milliseconds, events[0], events[1]));
  for (auto event : events) GPU_CALL(EventDestroy(event));
  return milliseconds * 1e6;
}

inline double gpu_gigahertz() {
  constexpr long long CYCLES = 4000000;
  return CYCLES / gpu_ns([] { keep_busy<CYCLES><<<1, 1>>>(); });
}

template <typename T>
T *gpu_zeros(size_t count) {
  T *items;
  GPU_CALL(Malloc(&items, count * sizeof(T)));
  GPU_CALL(Memset(items, 0, count * sizeof(T)));
  return items;
}

template <typename T>
T gpu_value(const T *item) {
  T value;
  GPU_CALL(Memcpy(&value, item, sizeof value, GPU(MemcpyDefault)));
  return value;
}

#endif
