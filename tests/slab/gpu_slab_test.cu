// The slab suite on a GPU.
#include <vector>

#include "gpu_runtime.h"
#include "slab_kernels.h"

constexpr shmemx_mem_t MEMORY = SHMEMX_MEM_DEVICE;
constexpr unsigned BLOCKS = 512;
constexpr size_t SCALE = 32;
constexpr uint32_t ROUNDS = 7;

template <typename T>
struct Managed {
  using value_type = T;
  T *allocate(size_t count) {
    T *items;
    GPU_CALL(MallocManaged(&items, count * sizeof(T)));
    return items;
  }
  void deallocate(T *items, size_t) { GPU_CALL(Free(items)); }
  bool operator==(const Managed &) const { return true; }
  bool operator!=(const Managed &) const { return false; }
};

template <typename T>
using Array = std::vector<T, Managed<T>>;

template <typename Body>
__global__ void run(Body body) {
  __shared__ char shared[SHARED_BYTES];
  shmemi_shape_t shape = shmemi_shape();
  body(Thread{blockIdx.x * shape.threads + shape.thread, gridDim.x * shape.threads, blockIdx.x,
              shared});
}

template <typename Body>
void launch(Shape shape, Body body) {
  run<<<BLOCKS, dim3(shape.x, shape.y, shape.z)>>>(body);
  GPU_CALL(GetLastError());
  GPU_CALL(DeviceSynchronize());
}

#include "slab_suite.h"

using Memory = SlabFixture;

TEST_F(Memory, KernelsUseManagedAndPinnedSlabs) {
  for (shmemx_mem_t kind : {SHMEMX_MEM_MANAGED, SHMEMX_MEM_PINNED}) {
    memory = kind;
    create("finebins", 4 * MiB);
    want(1000, 1024, true);
    launch(USUAL, Allocate{kernel()});
    EXPECT_EQ(check_live(), blocks.size());
    free_all();
  }
}

TEST_F(Memory, SlabMayBeMostOfTheCard) {
  size_t unused;
  size_t total;
  GPU_CALL(MemGetInfo(&unused, &total));
  create("finebins", unused / 10 * 7 / (2 * MiB) * (2 * MiB));
  want(100000, 4096, true);
  launch(USUAL, Allocate{kernel()});
  EXPECT_EQ(check_live(), blocks.size());
  free_all();
}

TEST_F(Memory, KernelRefusesASlabInPlainHostMemory) {
  testing::GTEST_FLAG(death_test_style) = "threadsafe";
  memory = SHMEMX_MEM_HOST;
  create("finebins", MiB);
  want(1, 16);
  EXPECT_DEATH(launch(USUAL, Allocate{kernel()}), "plain host memory");
}

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  if (!has_gpu()) return report_no_gpu();
  shmem_init();
  int status = RUN_ALL_TESTS();
  shmem_finalize();
  return status;
}
