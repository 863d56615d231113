// The growth cases on CPU threads, each a block of its own.
#include <shmemx.h>

#include <thread>
#include <vector>

constexpr shmemx_mem_t MEMORIES[] = {SHMEMX_MEM_HOST, SHMEMX_MEM_PINNED};

template <typename Body>
void launch(unsigned blocks, unsigned, Body body) {
  std::vector<std::thread> threads(blocks);
  for (unsigned block = 0; block < blocks; block++) threads[block] = std::thread(body, block);
  for (std::thread &thread : threads) thread.join();
}

#include "growth_cases.h"
