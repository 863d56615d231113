// Kernels beside the library's threads that serve them. Each block is one CPU thread.
#define SHMEMI_LANES_EMULATED
#include <shmemx.h>

#include <thread>
#include <vector>

#include "fake_gpu.h"

constexpr shmemx_mem_t MEMORIES[] = {SHMEMX_MEM_DEVICE, SHMEMX_MEM_PINNED};

#include "kernel_fixture.h"

void shmemi_emulated_pause() { sched_yield(); }
uint32_t shmemi_emulated_shard_index() { return 0; }

namespace {

constexpr unsigned BLOCKS = 3;

// The calling thread goes on with host code. The blocks take no lock of the stand-in's, which would
// order them.
template <typename Body, typename Beside>
void launch(Body body, Beside beside) {
  std::vector<std::thread> blocks(BLOCKS);
  fake_kernel_enter();
  for (unsigned block = 0; block < BLOCKS; block++) blocks[block] = std::thread(body, block);
  beside();
  for (std::thread &block : blocks) block.join();
  fake_kernel_leave();
}

}  // namespace

// Static data is out of a kernel's reach even on one node. The requests go round the mailbox.
CASE(proxy_serves_kernels_beside_the_host) {
  constexpr long ROUNDS = SHMEMI_MAILBOX_REQUESTS / 4;
  static long counter, pairs[BLOCKS][2];
  Heap heap;
  launch(
      KERNEL {
        for (long round = 0; round < ROUNDS; round++) {
          long pair[] = {round, -round};
          shmemx_dev_long_put(pairs[block], pair, 2, step_from_me(1));
          shmemx_dev_long_atomic_inc(&counter, 0);
          shmemx_dev_quiet();
          pair[1] = 1;
          shmemx_dev_long_get(pair, pairs[block], 2, step_from_me(1));
          HOLDS(pair[1] == -round);
        }
      },
      [] {
        for (long round = 0; round < ROUNDS; round++) {
          shmem_long_atomic_inc(&counter, 0);
          shmem_quiet();
        }
      });
  shmem_barrier_all();
  CHECK_EQ(shmem_long_atomic_fetch(&counter, 0), ROUNDS * (BLOCKS + 1) * npes);
}

CASE(signalled_puts_reach_waiting_kernels) {
  constexpr size_t COUNT = 20000;
  for (shmemx_mem_t memory : MEMORIES) {
    Heap heap(memory);
    auto *words = heap.zeros<long>(2 * COUNT * BLOCKS);
    auto *signals = heap.zeros<uint64_t>(BLOCKS);
    launch(
        KERNEL {
          long *source = words + 2 * COUNT * block;
          long *dest = source + COUNT;
          uint64_t round = 0;
          for (size_t count = 1; count < COUNT; dest += count, count *= 10) {
            source[count - 1] = static_cast<long>(count) + shmemx_dev_my_pe();
            shmemx_dev_long_put_signal(dest, source, count, &signals[block], 1, SHMEM_SIGNAL_ADD,
                                       step_from_me(1));
            shmemx_dev_signal_wait_until(&signals[block], SHMEM_CMP_GE, ++round);
            HOLDS(dest[count - 1] == static_cast<long>(count) + step_from_me(-1));
          }
        },
        [] { shmem_barrier_all(); });
  }
}

CASE(slab_grows_under_kernels_while_the_host_allocates) {
  constexpr int COUNT = 24;
  for (shmemx_mem_t memory : MEMORIES) {
    Heap heap(memory);
    shmemx_slab_t slab;
    CHECK_EQ(shmemx_slab_create_growing(heap.handle, nullptr, 0, 0, &slab), 0);
    launch(
        KERNEL {
          unsigned *taken[COUNT];
          for (unsigned *&word : taken) {
            word = static_cast<unsigned *>(shmemx_slab_malloc(slab, 200 * KIB));
            HOLDS(word);
            *word = block;
          }
          for (unsigned *word : taken) HOLDS(*word == block);
        },
        [&] {
          for (int i = 0; i < 4; i++) {
            shmemx_heap_free(heap.handle, shmemx_heap_malloc(heap.handle, 3 * MIB));
            CHECK_LE(shmemx_heap_stat(heap.handle, SHMEMX_STAT_COMMITTED), 64 * MIB);
          }
        });
    CHECK_EQ(shmemx_slab_stat(slab, SHMEMX_STAT_BLOCKS), COUNT * BLOCKS);
    CHECK_GE(shmemx_slab_stat(slab, SHMEMX_STAT_COMMITTED), 200 * KIB * COUNT * BLOCKS);
  }
}
