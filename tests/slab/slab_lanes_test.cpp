// The slab suite on emulated warps. The argument is their width.
// They use the atomics that an AMD GPU has for host memory.
#define SHMEMI_LOSES_BITWISE_ATOMICS true

#include <string>
#include <thread>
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

using Lockstep = SlabFixture;

// The test holds the second slab's lock until the first is released, as another wave might.
// A wave that kept the first while it waited would hang here.
TEST_F(Lockstep, WaveHoldsNoSlabsLockWhileItWaitsForAnothers) {
  create("dlmalloc", MiB);
  shmemx_slab_t second = create_second("dlmalloc");
  shmemi_ticket_lock_t *first_lock = &shmemi_slab_head(slab)->lock;
  uint64_t *second_tickets = &shmemi_slab_head(second)->lock.next.value;
  shmemi_add_relaxed(second_tickets, 1);
  std::thread wave([&] { emulate(1, width, width, UseTwoSlabs{kernel(), second}); });
  while (!shmemi_load_acquire(&first_lock->next.value)) std::this_thread::yield();
  while (!shmemi_load_acquire(&first_lock->serving.value)) std::this_thread::yield();
  shmemi_add_relaxed(&shmemi_slab_head(second)->lock.serving.value, 1);
  wave.join();
  expect_empty();
}

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  width = argc > 1 ? strtoul(argv[1], nullptr, 10) : 32;
  shmem_init();
  int status = RUN_ALL_TESTS();
  shmem_finalize();
  return status;
}
