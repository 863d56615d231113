// Allocation inside kernels, beside the built-in malloc and no allocator at all.
// With the argument "quick" the built-in one, which takes most of the time, is left out.
#include "allocators.h"
#include "kernel_malloc.h"

namespace {

struct Nothing {
  __device__ void *take(size_t size) const {
    return reinterpret_cast<void *>(size * thread_index());
  }
  __device__ void give(void *block) const {
    if (reinterpret_cast<uintptr_t>(block) % 2)
      *static_cast<volatile char *>(block) = 0;  // keeps the load
  }
};

// The cycles of one call by a thread that has its compute unit to itself.
template <bool IN_POOL>
__global__ void count_cycles(shmemx_slab_t slab, double *cycles) {
  constexpr int CALLS = 64;
  __shared__ char shared[8192];
  __shared__ void *blocks[CALLS];
  shmemx_pool_t pool = shmemx_pool_init_block(shared, sizeof shared, nullptr);
  for (int round = 0; round < 3; round++) {
    long long start = clock64();
    for (void *&block : blocks)
      block = IN_POOL ? shmemx_pool_malloc(pool, 64) : shmemx_slab_malloc(slab, 64);
    long long middle = clock64();
    for (void *block : blocks)
      IN_POOL ? shmemx_pool_free(pool, block) : shmemx_slab_free(slab, block);
    cycles[0] = static_cast<double>(middle - start) / CALLS;
    cycles[1] = static_cast<double>(clock64() - middle) / CALLS;
  }
}

void measure_latency(shmemx_slab_t slab) {
  auto *cycles = gpu_zeros<double>(4);
  count_cycles<true><<<1, 1>>>(slab, cycles);
  count_cycles<false><<<1, 1>>>(slab, cycles + 2);
  for (int i = 0; i < 4; i++)
    report(i % 2 ? "one free of 64 B" : "one malloc of 64 B", "cycles", i < 2 ? "pool" : "slab",
           gpu_value(cycles + i));
}

template <typename Kernel>
void report_registers(const char *what, const char *who, Kernel kernel) {
  GPU(FuncAttributes) attributes;
  GPU_CALL(FuncGetAttributes(&attributes, reinterpret_cast<const void *>(kernel)));
  report(what, "registers", who, attributes.numRegs);
}

template <typename Allocator>
void measure_registers(const char *who) {
  report_registers("kernel with a malloc", who, take_all<false, Allocator>);
  report_registers("kernel with a block-wide malloc", who, take_all<true, Allocator>);
  report_registers("kernel with a free", who, give_all<false, Allocator>);
}

__global__ void take_missing(shmemx_slab_t slab, void **blocks, size_t size) {
  if (!blocks[thread_index()]) blocks[thread_index()] = shmemx_slab_malloc(slab, size);
}

__global__ void give_tenths(shmemx_slab_t slab, void **blocks, unsigned tenths) {
  if (scramble(thread_index()) % 10 >= tenths) return;
  shmemx_slab_free(slab, blocks[thread_index()]);
  blocks[thread_index()] = nullptr;
}

// The worst of each figure over the sizes from 16 B to 1 MiB.
void measure_reuse(shmemx_heap_t heap) {
  constexpr size_t SIZE = 64 << 20;
  shmemx_slab_t slab;
  require(!shmemx_slab_create(heap, nullptr, SIZE, &slab), "a slab");
  auto **blocks = gpu_zeros<void *>(SIZE / 16);
  auto percent = [&](shmemx_stat_t what) {
    return 100.0 * static_cast<double>(shmemx_slab_stat(slab, what)) / footprint(Slab{slab}, SIZE);
  };
  double filled = 100;
  double regained = 100;
  double merged = 100;
  for (size_t size = 16; size <= 1 << 20; size *= 2) {
    auto grid = static_cast<unsigned>(SIZE / size / 64);
    take_missing<<<grid, 64>>>(slab, blocks, size);
    double full = percent(SHMEMX_STAT_USED);
    give_tenths<<<grid, 64>>>(slab, blocks, 9);
    double kept = percent(SHMEMX_STAT_USED);
    take_missing<<<grid, 64>>>(slab, blocks, size);
    filled = std::min(filled, full);
    regained = std::min(regained, 100 * (percent(SHMEMX_STAT_USED) - kept) / (full - kept));
    give_tenths<<<grid, 64>>>(slab, blocks, 10);
    take_missing<<<1, 1>>>(slab, blocks, SIZE);
    merged = std::min(merged, percent(SHMEMX_STAT_USED));
    shmemx_slab_reset(slab);
    GPU_CALL(Memset(blocks, 0, sizeof *blocks));
  }
  report("slab handed out in one size", "%", US, filled);
  report("freed blocks allocated again, one in ten alive", "%", US, regained);
  report("slab taken as one block afterwards", "%", US, merged);
  shmemx_slab_destroy(slab);
}

}  // namespace

int main(int argc, char **argv) {
  bool is_quick = argc > 1 && std::string(argv[1]) == "quick";
  if (!has_gpu()) return 77;
  shmem_init();
#ifndef __HIP__
  if (!is_quick) GPU_CALL(DeviceSetLimit(cudaLimitMallocHeapSize, HEAP_BYTES));
#endif
  shmemx_heap_t heap = device_heap();
  for (bool grows : {false, true}) {
    Slab ours = make_slab(heap, nullptr, grows ? 0 : HEAP_BYTES, grows);
    KernelBenchmark<Slab> benchmark(name_of_slab(grows), ours, 9);
    benchmark.run();
    // The nine mixed sizes average 8176 / 9 bytes.
    benchmark.churn("malloc + free, 80% full, random lifetimes",
                    HEAP_BYTES * 8 / 10 * 9 / 8176 / THREADS * THREADS, 8);
    benchmark.hand_over();
    if (!grows) measure_latency(ours.slab);
    shmemx_slab_destroy(ours.slab);
  }
  measure_reuse(heap);
  measure_registers<Slab>(US);
  measure_registers<ByFirstThread<Nothing>>("no allocator");
  KernelBenchmark<ByFirstThread<Nothing>>("no allocator", {}, 9, false).run();
  if (!is_quick) KernelBenchmark<ByFirstThread<BuiltIn>>("built-in", {}, 1).run();
  shmem_finalize();
}
