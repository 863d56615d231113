// The kernel cases on emulated wavefronts, with the stand-in for a GPU.
// They use the atomics that an AMD GPU has for host memory.
#define SHMEMI_LOSES_BITWISE_ATOMICS true

#include "../slab/lane_emulator.h"

constexpr shmemx_mem_t MEMORIES[] = {SHMEMX_MEM_DEVICE, SHMEMX_MEM_PINNED, SHMEMX_MEM_MANAGED};
constexpr unsigned THREADS_PER_BLOCK = 96;

template <typename Body>
void launch(unsigned blocks, unsigned threads, Body body) {
  emulate(blocks, threads, 64, [&](Thread thread) { body(thread.block); });
}

#include "kernel_cases.h"
