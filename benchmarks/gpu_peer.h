// Lets one source measure SlabSHMEM, or with -DWITH_NVSHMEM NVSHMEM, on a heap in device memory.
#ifndef BENCHMARKS_GPU_PEER_H
#define BENCHMARKS_GPU_PEER_H

#include "gpu_timer.h"

#ifdef WITH_NVSHMEM
#include <mpi.h>
#include <nvshmem.h>
#include <nvshmemx.h>
#define WHO "NVSHMEM"
#define HOST(name) nvshmem_##name
#define THREAD(name) nvshmem_##name
#define BLOCK(name) nvshmemx_##name##_block
#define STREAM(name) nvshmemx_##name##_on_stream
#define CONSTANT(name) NVSHMEM_##name

inline void start_job() {
  MPI_Comm world = MPI_COMM_WORLD;
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  attributes.mpi_comm = &world;
  MPI_Init(nullptr, nullptr);
  GPU_CALL(SetDevice(0));
  nvshmemx_init_attr(NVSHMEMX_INIT_WITH_MPI_COMM, &attributes);
}

inline void finish_job() {
  nvshmem_finalize();
  MPI_Finalize();
}
#else
#include <shmemx_device.h>
#define WHO US
#define HOST(name) shmem_##name
#define THREAD(name) shmemx_dev_##name
#define BLOCK(name) shmemx_dev_##name##_block
#define STREAM(name) shmemx_##name##_on_stream
#define CONSTANT(name) SHMEM_##name

inline void start_job() {
  setenv("ROCSHMEM_HEAP_MEMORY", "device", 1);
  shmem_init();
}

inline void finish_job() { shmem_finalize(); }
#endif

// The median time of work(steps) for each step, on the host's clock, with all PEs at work at once.
template <typename Work>
double us_per_step(int steps, Work work) {
  constexpr int ROUNDS = 5;
  double times[ROUNDS];
  for (double &time : times) {
    GPU_CALL(DeviceSynchronize());
    HOST(barrier_all)();
    double start = now_ns();
    work(steps);
    GPU_CALL(GetLastError());
    GPU_CALL(DeviceSynchronize());
    time = (now_ns() - start) / steps / 1e3;
  }
  HOST(barrier_all)();
  return median(times, ROUNDS);
}

#endif
