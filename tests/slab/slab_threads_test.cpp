// The slab suite on CPU threads, each a block of its own, under ThreadSanitizer.
#include <thread>
#include <vector>

#include "slab_kernels.h"

constexpr shmemx_mem_t MEMORY = SHMEMX_MEM_HOST;
constexpr unsigned BLOCKS = 6;
constexpr size_t SCALE = 1;
constexpr uint32_t ROUNDS = 3000;

template <typename T>
using Array = std::vector<T>;

template <typename Body>
void launch(Shape, Body body) {
  std::vector<std::thread> threads;
  threads.reserve(BLOCKS);
  for (unsigned id = 0; id < BLOCKS; id++)
    threads.emplace_back([=] {
      body(Thread{id, BLOCKS, id, std::vector<char>(SHARED_BYTES, 1).data()});
    });
  for (std::thread &thread : threads) thread.join();
}

#include "slab_suite.h"

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  shmem_init();
  int status = RUN_ALL_TESTS();
  shmem_finalize();
  return status;
}
