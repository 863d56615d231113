// Both headers' calls on emulated wavefronts, with the stand-in for a GPU.
#include "../slab/lane_emulator.h"
#include "fake_gpu.h"

constexpr unsigned THREADS_PER_BLOCK = 96;

template <typename Body>
void launch(unsigned blocks, unsigned threads, Body body) {
  emulate(blocks, threads, 64, [&](Thread thread) { body(thread.block); });
}

#include "nvshmem_kernel_cases.h"
#include "rocshmem_kernel_cases.h"

SCENARIO(rocshmem_kernels) {
  rocshmem::rocshmem_init();
  learn_numbers();
  roc::run_kernel_cases(fake_gpu_malloc(KIB));
  rocshmem::rocshmem_finalize();
}

SCENARIO(nvshmem_kernels) {
  nvshmem_init();
  learn_numbers();
  nv::run_kernel_cases();
  nv::own_pe_takes_any_device_memory(static_cast<long *>(fake_gpu_malloc(KIB)));
  nvshmem_finalize();
}
