// The slab suite on emulated warps. The argument is their width.
#include <string>
#include <vector>

#include "lane_emulator.h"

constexpr shmemx_mem_t MEMORY = SHMEMX_MEM_HOST;
constexpr unsigned BLOCKS = 2;
constexpr size_t SCALE = 1;
constexpr uint32_t ROUNDS = 16;

static unsigned width;

template <typename T>
using Array = std::vector<T>;

static void launch(Shape shape, const std::function<void(Thread)> &body) {
  emulate(BLOCKS, shape.x * shape.y * shape.z, width, body);
}

#include "slab_suite.h"

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  width = argc > 1 ? strtoul(argv[1], nullptr, 10) : 32;
  shmem_init();
  int status = RUN_ALL_TESTS();
  shmem_finalize();
  return status;
}
