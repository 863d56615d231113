// What one call in a slab costs its thread and its neighbours: alone, and the slowest under a full
// load. Beside it runs the built-in malloc, unless the argument is "quick".
#include <algorithm>
#include <string>
#include <vector>

#include "allocators.h"
#include "gpu_timer.h"

namespace {

constexpr size_t MIB = 1 << 20;
constexpr size_t ARENA = 256 * MIB;

template <typename Allocator>
__device__ void take_and_give(Allocator allocator) {
  auto *block = static_cast<volatile int *>(allocator.take(64));
  *block = 0;
  allocator.give(const_cast<int *>(block));
}

template <typename Allocator>
__global__ void time_pairs(Allocator allocator, bool has_company, double *cycles) {
  constexpr int PAIRS = 200;
  void *other = has_company ? allocator.take(64) : nullptr;
  long long start = clock64();
  for (int i = 0; i < PAIRS; i++) take_and_give(allocator);
  *cycles = static_cast<double>(clock64() - start) / PAIRS;
  allocator.give(other);
}

// One warp follows a chain that stays in the L1 cache, unless the other warp's calls empty that.
template <typename Allocator>
__global__ void time_neighbour(Allocator allocator, bool allocates, unsigned *chain,
                               double *cycles) {
  constexpr unsigned LINKS = 2048, LOADS = 20000;
  __shared__ volatile bool is_done;
  for (unsigned i = threadIdx.x; i < LINKS; i += blockDim.x) chain[i] = (i + 32) % LINKS;
  is_done = false;
  __syncthreads();
  if (threadIdx.x == 0) {
    unsigned at = 0;
    long long start = clock64();
    for (unsigned i = 0; i < LOADS; i++) at = chain[at];
    *cycles = static_cast<double>(clock64() - start + at % 2) / LOADS;
    is_done = true;
  }
  while (threadIdx.x == warpSize && allocates && !is_done) take_and_give(allocator);
}

// The block behind the first keeps a realloc from growing in place.
__global__ void time_large(shmemx_slab_t slab, bool reallocates, double *bytes_per_cycle) {
  void *block = shmemx_slab_malloc_block(slab, MIB);
  void *behind = shmemx_slab_malloc_block(slab, MIB);
  long long start = clock64();
  void *made = reallocates ? shmemx_slab_realloc_block(slab, block, 2 * MIB)
                           : shmemx_slab_calloc_block(slab, 1, MIB);
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0)
    *bytes_per_cycle = !made || made == block ? 0 : MIB / static_cast<double>(clock64() - start);
  for (void *own : {made, behind, reallocates ? nullptr : block}) shmemx_slab_free_block(slab, own);
}

constexpr unsigned CROWD = 1 << 17, STEPS = 8, LEAST = 64, MOST = 1024;

// Each thread fills its empty places among `count`, and then replaces some of its blocks.
template <typename Allocator>
__global__ void time_crowd(Allocator allocator, void **blocks, unsigned count, uint32_t seed,
                           float *cycles) {
  uint32_t dice = scramble(seed) + thread_index();
  auto some_size = [&] { return LEAST + (dice = scramble(dice)) % (MOST - LEAST); };
  for (unsigned i = thread_index(); i < count; i += CROWD)
    if (!blocks[i]) blocks[i] = allocator.take(some_size());
  for (unsigned step = 0; step < STEPS; step++) {
    unsigned owned = (count + CROWD - 1 - thread_index()) / CROWD;
    void *&block = blocks[(dice = scramble(dice)) % owned * CROWD + thread_index()];
    unsigned size = some_size();
    allocator.give(block);
    long long start = clock64();
    block = allocator.take(size);
    cycles[step * CROWD + thread_index()] = static_cast<float>(clock64() - start);
  }
}

template <typename Launch>
double second_result(Launch launch) {
  static auto *result = gpu_zeros<double>(1);
  launch(result);
  launch(result);
  return gpu_value(result);
}

template <typename Allocator>
void measure(const char *who, Allocator allocator, std::initializer_list<unsigned> fills) {
  auto *chain = gpu_zeros<unsigned>(2048);
  for (bool has_company : {false, true})
    report(
        has_company ? "lone malloc + free, beside a live block" : "lone malloc + free, empty slab",
        "cycles", who, second_result([&](double *cycles) {
          time_pairs<<<1, 1>>>(allocator, has_company, cycles);
        }));
  for (bool allocates : {false, true})
    report("a neighbour's load", "cycles", allocates ? who : "no allocator",
           second_result([&](double *cycles) {
             time_neighbour<<<1, THREADS>>>(allocator, allocates, chain, cycles);
           }));

  auto **blocks = gpu_zeros<void *>(2 * ARENA / LEAST);
  auto *cycles = gpu_zeros<float>(size_t{STEPS} * CROWD);
  std::vector<float> all(size_t{STEPS} * CROWD);
  for (unsigned percent : fills) {
    auto count = static_cast<unsigned>(ARENA * percent / 100 / ((LEAST + MOST) / 2));
    for (uint32_t round = 0; round < 2; round++)  // the first only ages the slab
      time_crowd<<<CROWD / THREADS, THREADS>>>(allocator, blocks, count, percent + round, cycles);
    GPU_CALL(Memcpy(all.data(), cycles, all.size() * sizeof *cycles, GPU(MemcpyDefault)));
    std::sort(all.begin(), all.end());
    std::string load = " malloc of a crowd, " + std::to_string(percent) + "% asked for";
    report(("median" + load).c_str(), "cycles", who, all[all.size() / 2]);
    report(("slowest" + load).c_str(), "cycles", who, all.back());
  }
}

}  // namespace

int main(int argc, char **argv) {
  bool is_quick = argc > 1 && std::string(argv[1]) == "quick";
  if (!has_gpu()) return 77;
#ifndef __HIP__
  GPU_CALL(DeviceSetLimit(cudaLimitMallocHeapSize, ARENA));
#endif
  shmem_init();
  shmemx_heap_t heap = device_heap();
  for (bool grows : {false, true}) {
    Slab ours = make_slab(heap, nullptr, ARENA, grows);
    for (bool reallocates : {false, true})
      report(reallocates ? "realloc of 1 MiB by one block" : "calloc of 1 MiB by one block", "GB/s",
             name_of_slab(grows), gpu_gigahertz() * second_result([&](double *rate) {
                                    time_large<<<1, THREADS>>>(ours.slab, reallocates, rate);
                                  }));
    require(!shmemx_slab_reserve(ours.slab, ARENA), "the slab's memory");
    measure(name_of_slab(grows), ours, {50, 90, 110});
    shmemx_slab_destroy(ours.slab);
  }
  if (!is_quick) measure("built-in", BuiltIn{}, {50});
  shmem_finalize();
}
