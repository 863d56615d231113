// The kernels' waits on emulated wavefronts, and on a stream of the stand-in GPU.
#include "../slab/lane_emulator.h"

constexpr shmemx_mem_t MEMORY = SHMEMX_MEM_DEVICE;

template <typename Body>
void launch_and_finish(int *words) {
  emulate(1, 8, 64, [&](Thread) { Body::run(words); });
}

#include "kernel_wait_cases.h"

SCENARIO(stream) {
  harness_start();
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, MEMORY, 2 * MIB);
  auto *signal = static_cast<uint64_t *>(shmemx_heap_calloc(heap, 1, sizeof(uint64_t)));
  shmemx_signal_wait_until_on_stream(signal, SHMEM_CMP_GE, 2, nullptr);
  shmem_finalize();
}
