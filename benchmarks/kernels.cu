// Communication between the kernels of 2 PEs. With -DWITH_NVSHMEM the same source measures NVSHMEM.
#include "gpu_peer.h"

namespace {

constexpr int ROUNDS = 7;
constexpr int STEPS = 2000;
constexpr size_t LARGE = 256 << 20;
constexpr size_t PER_BLOCK = 64 << 10;

__global__ void ping_pong(long *flag, long first, int me) {
  for (long value = first; value < first + STEPS; value++) {
    if (me == 0) THREAD(long_p)(flag, value, 1);
    THREAD(long_wait_until)(flag, CONSTANT(CMP_EQ), value);
    if (me == 1) THREAD(long_p)(flag, value, 0);
  }
}

__global__ void put_by_blocks(char *dest, const char *source) {
  BLOCK(putmem)(dest + blockIdx.x * PER_BLOCK, source + blockIdx.x * PER_BLOCK, PER_BLOCK, 1);
}

template <typename Work>
double median_ns(Work work) {
  double times[ROUNDS];
  for (double &time : times) {
    HOST(barrier_all)();
    time = work();
  }
  return median(times, ROUNDS);
}

void show(const char *what, const char *unit, double value) {
  if (HOST(my_pe)() == 0) report(what, unit, WHO, value);
}

#ifndef WITH_NVSHMEM
__global__ void team_mallocs(shmemx_slab_t slab, void **blocks, int count, bool frees) {
  for (int i = 0; i < count; i++) {
    if (frees) {
      shmemx_slab_team_free_block(slab, blocks[i]);
    } else {
      void *block = shmemx_slab_team_malloc_block(slab, 4096);
      if (threadIdx.x == 0) blocks[i] = block;
    }
  }
}

void measure_team_malloc() {
  constexpr int COUNT = 500;
  shmemx_slab_t slab;
  require(!shmemx_slab_create(SHMEMX_HEAP_DEFAULT, "pow2bins", 0, &slab), "a slab");
  auto **blocks = gpu_zeros<void *>(COUNT);
  double time = median_ns([&] {
    double taken = gpu_ns([&] { team_mallocs<<<1, 128>>>(slab, blocks, COUNT, false); });
    require(shmemx_slab_stat(slab, SHMEMX_STAT_BLOCKS) == COUNT, "every team block is there");
    team_mallocs<<<1, 128>>>(slab, blocks, COUNT, true);
    GPU_CALL(DeviceSynchronize());
    return taken;
  });
  show("team malloc in a kernel", "us", time / COUNT / 1e3);
}
#endif

}  // namespace

int main() {
  if (!has_gpu()) return report_no_gpu();
  start_job();
  int me = HOST(my_pe)();
  require(HOST(n_pes)() == 2, "there are 2 PEs");
  auto *flag = static_cast<long *>(HOST(calloc)(1, sizeof(long)));
  auto *source = static_cast<char *>(HOST(malloc)(LARGE));
  auto *dest = static_cast<char *>(HOST(calloc)(LARGE, 1));
  GPU_CALL(Memset(source, 7, LARGE));
  GPU_CALL(DeviceSynchronize());

  double time = median_ns([] {
    double begun = now_ns();
    for (int step = 0; step < STEPS / 10; step++) HOST(free)(HOST(malloc)(4096));
    return now_ns() - begun;
  });
  show("host malloc + free on a device heap", "us", time * 10 / STEPS / 1e3);

  long first = 1 - STEPS;
  time = median_ns([&] { return gpu_ns([&] { ping_pong<<<1, 1>>>(flag, first += STEPS, me); }); });
  show("ping-pong between kernels", "us", time / STEPS / 1e3);
  time = median_ns([&] {
    return me ? 1 : gpu_ns([&] { put_by_blocks<<<LARGE / PER_BLOCK, 256>>>(dest, source); });
  });
  show("put by many blocks", "GB/s", LARGE / time);
  HOST(barrier_all)();
  require(me == 0 || gpu_value(dest + LARGE - 1) == 7, "the put arrives");
#ifndef WITH_NVSHMEM
  measure_team_malloc();
#endif
  finish_job();
}
