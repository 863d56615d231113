// The growth cases on emulated wavefronts, with a stand-in for the GPU or for HIP.
#include "../slab/lane_emulator.h"

#ifdef HAS_FAKE_GPU
constexpr shmemx_mem_t MEMORIES[] = {SHMEMX_MEM_DEVICE, SHMEMX_MEM_PINNED};
#else
constexpr shmemx_mem_t MEMORIES[] = {SHMEMX_MEM_DEVICE};
#endif

template <typename Body>
void launch(unsigned blocks, unsigned threads, Body body) {
  emulate(blocks, threads, 64, [&](Thread thread) { body(thread.block); });
}

inline size_t *shared_words(size_t count) { return new size_t[count]; }

#include "dev_heap_cases.h"
#include "growth_cases.h"

#ifdef HAS_FAKE_GPU
#include "fake_gpu.h"

CASE(full_gpu_gives_null_and_one_line) {
  check_full_gpu([](size_t bytes) {
    fake_gpu_set_room(bytes);
    return [] { fake_gpu_set_room(SIZE_MAX); };
  });
}

CASE(closed_dev_heap_holds_nothing) {
  open_dev_heap(0);
  shmemx_dev_heap_close();
  int holdings = fake_gpu_holdings();
  open_dev_heap(0);
  CHECK_EQ(take_blocks(MIB), THREADS);
  CHECK_GT(fake_gpu_holdings(), holdings);
  shmemx_dev_heap_close();
  CHECK_EQ(fake_gpu_holdings(), holdings);
}
#endif
