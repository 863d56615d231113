// The kernel cases on CPU threads, each a block of its own.
#include <shmemx.h>

#include <thread>
#include <vector>

constexpr shmemx_mem_t MEMORIES[] = {SHMEMX_MEM_HOST, SHMEMX_MEM_HOST};
constexpr unsigned THREADS_PER_BLOCK = 1;

template <typename Body>
void launch(unsigned blocks, unsigned, Body body) {
  std::vector<std::thread> threads(blocks);
  for (unsigned block = 0; block < blocks; block++) threads[block] = std::thread(body, block);
  for (std::thread &thread : threads) thread.join();
}

#include "kernel_cases.h"
