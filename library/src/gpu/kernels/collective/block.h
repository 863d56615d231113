// One block of a collective's kernel: what its threads share, and how they wait and fail.
#ifndef GPU_KERNELS_COLLECTIVE_BLOCK_H
#define GPU_KERNELS_COLLECTIVE_BLOCK_H

#include <slabshmem/comm/rma.h>

#include "gpu/kernels/collective/launch.h"
#include "gpu/kernels/grid.h"

// The arrays are by rank. Only calls that work on the buffers in place fill in all.
struct Shared {
  uint64_t ticket, adopted;
  uint32_t flags;  // of all headers together
  // Threads that are in a call which ends them if the job has failed. The others must not go on.
  uint32_t at_risk;
  gpu_member_t members[CHANNEL_MOST_PES];
  char *sources[CHANNEL_MOST_PES], *dests[CHANNEL_MOST_PES];  // from this PE's offsets on
  uint64_t sizes[CHANNEL_MOST_PES], dest_strides[CHANNEL_MOST_PES];
};

struct Block {
  const gpu_collective_t &launch;
  Shared &shared;
  Grid grid;

  SHMEMI_ALWAYS_INLINE uint32_t thread() { return Grid::thread(); }
  SHMEMI_ALWAYS_INLINE uint32_t threads() { return Grid::threads(); }
  METHOD bool leads() const { return grid.block == 0; }
  METHOD uint32_t pes() const { return static_cast<uint32_t>(launch.pes); }
  METHOD uint32_t rank() const { return static_cast<uint32_t>(launch.rank); }
  // Each PE starts with itself, so that not all store into one at once.
  METHOD uint32_t rank_after(uint32_t step) const {
    return rank() + step - (rank() + step < pes() ? 0 : pes());
  }
  METHOD shmemi_call_t call() const { return {launch.routine, SHMEMI_BY_BLOCK}; }

  METHOD const gpu_member_t *members() const {
    return reinterpret_cast<const gpu_member_t *>(launch.channel + 1);
  }

  METHOD gpu_inbox_t &inbox(uint32_t sender) const {
    return reinterpret_cast<gpu_inbox_t *>(const_cast<gpu_member_t *>(members()) + pes())[sender];
  }
};

// A loop that the block's last threads share. On a GPU it has a thread for each turn.
#ifdef SHMEMI_ON_CPU
#define SHARED_LOOP(i, count) for (uint32_t i = 0; i < (count); i++)
#else
#define SHARED_LOOP(i, count) if (uint32_t i = blockDim.x - 1 - threadIdx.x; i < (count))
#endif

// Also a barrier of the block.
SHMEMI_ALWAYS_INLINE bool any_in_block(bool vote) {
#ifdef SHMEMI_ON_CPU
  return vote;
#else
  return __syncthreads_or(vote);
#endif
}

SHMEMI_ALWAYS_INLINE void pause_on_cpu() {
#ifdef SHMEMI_ON_CPU
  shmemi_pause();
#endif
}

SHMEMI_NOINLINE uint32_t check_long_wait(const gpu_collective_t &launch, Shared &shared,
                                         uint32_t rank, uint32_t polls) {
  shmemi_shared_fetch_add_relaxed(&shared.at_risk, 1);
  shmemi_wait_check(&polls, launch.routine,
                    {nullptr, static_cast<uint64_t>(shared.members[rank].pe),
                     reinterpret_cast<uintptr_t>(launch.args.team), SHMEMI_AWAITS_PE, 0, 0, 0});
  shmemi_shared_fetch_add_relaxed(&shared.at_risk, UINT32_MAX);
  return polls;
}

// One step of a wait for the PE of this rank.
SHMEMI_ALWAYS_INLINE void wait_for(const Block &block, uint32_t rank, uint32_t &polls) {
  if (shmemi_wait_count(&polls)) polls = check_long_wait(block.launch, block.shared, rank, polls);
}

// Two words, each of which is stored and loaded whole. They need not arrive together.
SHMEMI_ALWAYS_INLINE void store_pair(void *address, shmemi_unit_t pair) {
#ifdef SHMEMI_ON_CUDA
  asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(pair.low),
               "l"(pair.high)
               : "memory");
#else
  shmemi_word_store_relaxed(address, pair.low, 8);
  shmemi_word_store_relaxed(static_cast<char *>(address) + 8, pair.high, 8);
#endif
}

SHMEMI_ALWAYS_INLINE shmemi_unit_t load_pair(const void *address) {
  shmemi_unit_t pair;
#ifdef SHMEMI_ON_CUDA
  asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(pair.low), "=l"(pair.high)
               : "l"(address)
               : "memory");
#else
  pair.low = shmemi_word_load_acquire(address, 8);
  pair.high = shmemi_word_load_acquire(static_cast<const char *>(address) + 8, 8);
#endif
  return pair;
}

// Stops the kernel with a message in which each % stands for the next number.
SHMEMI_NORETURN SHMEMI_NOINLINE void fault(const char *routine, const char *format, uint64_t first,
                                           uint64_t second = 0, uint64_t third = 0) {
  char text[256];
  char *end = text;
  for (; *format; format++) {
    if (*format != '%') {
      *end++ = *format;
      continue;
    }
    uint64_t scale = 1;
    while (first / scale >= 10) scale *= 10;
    for (; scale; scale /= 10) *end++ = static_cast<char>('0' + first / scale % 10);
    first = second;
    second = third;
  }
  *end = '\0';
  shmemi_fault(routine, text);
}

#endif
