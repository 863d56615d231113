// A program that changes its sizes. It fills a slab with one small size, frees all but 10% and then
// 1% at random, and asks for a larger size until it gets NULL. Beside it runs the built-in malloc,
// in a heap small enough for that to get full, unless the argument is "quick".
#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

#include "allocators.h"
#include "gpu_timer.h"

namespace {

struct Counts {
  unsigned taken, torn;
};

// A block holds its address in its first and last word.
template <typename Allocator>
__global__ void take_until_null(Allocator allocator, Tag **blocks, size_t size, Counts *counts) {
  while (auto *block = static_cast<Tag *>(allocator.take(size))) {
    block[0] = block[size / sizeof(Tag) - 1] = reinterpret_cast<Tag>(block);
    blocks[atomicAdd(&counts->taken, 1)] = block;
  }
}

template <typename Allocator>
__global__ void thin_out(Allocator allocator, Tag **blocks, unsigned count, size_t size,
                         unsigned percent_kept, Counts *counts) {
  for (unsigned i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
    Tag *block = blocks[i];
    if (!block || scramble(i) % 100 < percent_kept) continue;
    if (block[0] != reinterpret_cast<Tag>(block) || block[size / sizeof(Tag) - 1] != block[0])
      counts->torn = 1;
    allocator.give(block);
    blocks[i] = nullptr;
  }
}

// What an allocator could do at best, without moving the live blocks.
size_t room_in_gaps(Tag **blocks, unsigned count, size_t small, size_t large) {
  std::vector<size_t> live(count);
  GPU_CALL(Memcpy(live.data(), blocks, count * sizeof *blocks, GPU(MemcpyDefault)));
  live.erase(std::remove(live.begin(), live.end(), 0), live.end());
  std::sort(live.begin(), live.end());
  size_t room = 0;
  for (size_t i = 1; i < live.size(); i++) room += (live[i] - live[i - 1] - small) / large * large;
  return room;
}

template <typename Allocator>
void measure(const char *who, Allocator allocator, size_t arena, bool tells_room) {
  auto **smalls = gpu_zeros<Tag *>(arena / 64);
  auto **larges = gpu_zeros<Tag *>(arena / 64);
  auto *counts = gpu_zeros<Counts>(1);
  auto percent = [&](size_t bytes) {
    return 100 * static_cast<double>(bytes) / footprint(allocator, static_cast<double>(arena));
  };
  auto take_all = [&](Tag **blocks, size_t size) {
    GPU_CALL(Memset(&counts->taken, 0, sizeof counts->taken));
    take_until_null<<<64, THREADS>>>(allocator, blocks, size, counts);
    // A crowd may miss some of the built-in malloc's room. Ours must give only true NULLs.
    if (std::is_same_v<Allocator, BuiltIn>)
      take_until_null<<<1, 1>>>(allocator, blocks, size, counts);
    return gpu_value(counts).taken;
  };
  for (size_t small : {1024, 64}) {
    unsigned count = take_all(smalls, small);
    for (unsigned kept : {10, 1}) {
      thin_out<<<128, THREADS>>>(allocator, smalls, count, small, kept, counts);
      for (size_t large : {2 * small, 16 * small}) {
        std::string what = std::to_string(large) + " B after " + std::to_string(small) + " B, " +
                           std::to_string(kept) + "% kept";
        unsigned got = take_all(larges, large);
        report(what.c_str(), "%", who, percent(got * large));
        if (tells_room)
          report(what.c_str(), "%", "the gaps hold",
                 percent(room_in_gaps(smalls, count, small, large)));
        thin_out<<<128, THREADS>>>(allocator, larges, got, large, 0, counts);
      }
    }
    thin_out<<<128, THREADS>>>(allocator, smalls, count, small, 0, counts);
  }
  require(!gpu_value(counts).torn, "every block keeps its contents");
}

}  // namespace

int main(int argc, char **argv) {
  constexpr size_t ARENA = 128 << 20, BUILT_IN_ARENA = 8 << 20;
  bool is_quick = argc > 1 && std::string(argv[1]) == "quick";
  if (!has_gpu()) return 77;
#ifndef __HIP__
  GPU_CALL(DeviceSetLimit(cudaLimitMallocHeapSize, BUILT_IN_ARENA));
#endif
  shmem_init();
  shmemx_heap_t heap = device_heap();
  for (bool grows : {false, true}) {
    Slab ours = make_slab(heap, nullptr, ARENA, grows);
    measure(name_of_slab(grows), ours, ARENA, !grows);
    require(!shmemx_slab_stat(ours.slab, SHMEMX_STAT_USED), "every block comes back");
  }
  if (!is_quick) measure("built-in", BuiltIn{}, BUILT_IN_ARENA, false);
  shmem_finalize();
}
