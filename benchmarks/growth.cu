// What growth costs: a kernel allocates and writes 16 GiB, in a slab that starts with 2 MiB and in
// a fixed one. A small GPU gets less. Usage: bench_growth [GiB]
#include <algorithm>
#include <string>
#include <vector>

#include "allocators.h"
#include "gpu_timer.h"

namespace {

constexpr size_t MIB = 1 << 20;

__global__ void take_and_write(shmemx_slab_t slab, size_t size, unsigned *nulls) {
  auto *words = static_cast<uint4 *>(shmemx_slab_malloc_block(slab, size));
  if (!words) atomicAdd(nulls, 1);
  for (size_t i = threadIdx.x; words && i < size / sizeof *words; i += blockDim.x)
    words[i] = {blockIdx.x, 1, 2, 3};
}

double milliseconds(shmemx_slab_t slab, size_t total, size_t size) {
  static auto *nulls = gpu_zeros<unsigned>(1);
  double time = gpu_ns(
      [&] { take_and_write<<<static_cast<unsigned>(total / size), 256>>>(slab, size, nulls); });
  require(!gpu_value(nulls), "every block is there");
  return time / 1e6;
}

// Both slabs must fit at once, with room to spare.
size_t default_gibibytes() {
  size_t available;
  size_t all;
  GPU_CALL(MemGetInfo(&available, &all));
  return std::clamp<size_t>(available / 3 >> 30, 1, 16);
}

}  // namespace

int main(int argc, char **argv) {
  constexpr int ROUNDS = 3;
  if (!has_gpu()) return 77;
  size_t total = (argc > 1 ? strtoull(argv[1], nullptr, 10) : default_gibibytes()) << 30;
  shmem_init();
  shmemx_heap_t heap = device_heap();
  Slab fixed = make_slab(heap, nullptr, total / 4 * 5, false);
  for (size_t size : {size_t{17} << 10, MIB}) {
    std::string blocks = " " + std::to_string(total >> 30) + " GiB in blocks of " +
                         std::to_string(size >> 10) + " KiB";
    double times[2][ROUNDS];
    double trims[ROUNDS];
    size_t committed = 0;
    for (int round = 0; round < ROUNDS; round++) {
      shmemx_slab_t growing;
      require(!shmemx_slab_create_growing(heap, nullptr, 2 * MIB, 0, &growing), "a growing slab");
      shmemx_slab_reset(fixed.slab);
      times[0][round] = milliseconds(fixed.slab, total, size);
      times[1][round] = milliseconds(growing, total, size);
      committed = std::max(committed, shmemx_slab_stat(growing, SHMEMX_STAT_COMMITTED));
      shmemx_slab_reset(growing);
      double start = now_ns();
      require(shmemx_slab_trim(growing, 0) >= total / size * size, "a trim gives all back");
      trims[round] = (now_ns() - start) / 1e6;
      shmemx_slab_destroy(growing);
    }
    for (bool grows : {false, true})
      report(("allocate and write" + blocks).c_str(), "ms", name_of_slab(grows),
             median(times[grows], ROUNDS));
    report(("committed over live," + blocks).c_str(), "times", name_of_slab(true),
           static_cast<double>(committed) / static_cast<double>(total));
    report(("trim" + blocks).c_str(), "ms", name_of_slab(true), median(trims, ROUNDS));
  }
  shmem_finalize();
}
