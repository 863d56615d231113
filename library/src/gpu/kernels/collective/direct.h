// Collectives that work on the members' buffers where they lie. A PE loads from others only what it
// must combine or pass on, and stores the results into their dests.
#ifndef GPU_KERNELS_COLLECTIVE_DIRECT_H
#define GPU_KERNELS_COLLECTIVE_DIRECT_H

#include <slabshmem/collectives/reduce.h>

#include <type_traits>

#include "gpu/kernels/collective/arithmetic.h"
#include "gpu/kernels/collective/block.h"

enum : uint32_t { VECTOR = sizeof(shmemi_unit_t) };

// The bytes that some workers deal with, in vectors of `width` bytes.
struct Stretch {
  shmemi_workers_t workers;
  uint64_t start, end;
  uint32_t width;
  uint32_t step = workers.count * width;

  METHOD uint64_t first() const { return start + workers.rank * width; }
};

#define EACH_VECTOR(d, depth, stretch, at)                                                         \
  EACH(d, depth) if (uint64_t here = (at) + d * (stretch).step; d && here >= (stretch).end) break; \
  else

// How many PEs get a PE's results.
SHMEMI_ALWAYS_INLINE uint32_t receivers_of(const Block &block) {
  return block.launch.args.kind == SHMEMI_REDUCE_SCATTER ? 1 : block.pes();
}

// The results go to some dests, from this PE's on.
template <typename Arithmetic>
SHMEMI_ALWAYS_INLINE void combine_vectors(const Block &block, Stretch stretch, uint32_t dests) {
  constexpr uint32_t GROUP = Arithmetic::GROUP;
  constexpr uint32_t DEPTH = Arithmetic::DEPTH;
  const gpu_collective_t &launch = block.launch;
  SHMEMI_NO_UNROLL
  for (uint64_t at = stretch.first(); at < stretch.end; at += DEPTH * stretch.step) {
    shmemi_unit_t totals[2 * DEPTH] = {};
    EACH_GROUP(group, Arithmetic, block.pes()) {
      uint64_t words[GROUP][2 * DEPTH] = {};
      EACH(r, GROUP) {
        if (r && group + r >= block.pes()) break;
        const char *source = block.shared.sources[group + r];
        EACH_VECTOR(d, DEPTH, stretch, at) {
          shmemi_unit_t vector = shmemi_vector_load(source + here, stretch.width);
          words[r][2 * d] = vector.low;
          words[r][2 * d + 1] = vector.high;
        }
      }
      Arithmetic::add(launch, totals, words, block.pes() - group, !group);
    }
    Arithmetic::finish(launch, totals);
    SHMEMI_NO_UNROLL
    for (uint32_t step = 0; step < dests; step++) {
      char *dest = block.shared.dests[block.rank_after(step)];
      EACH_VECTOR(d, DEPTH, stretch, at)
      shmemi_vector_store(dest + here, {totals[2 * d].low, totals[2 * d + 1].low}, stretch.width);
    }
  }
}

// A call keeps its many registers out of the other cases' code.
SHMEMI_NOINLINE void combine_any_vectors(const Block block, shmemi_workers_t workers, uint64_t size,
                                         uint32_t dests) {
  combine_vectors<AnyReducer>(block, {workers, 0, size, VECTOR}, dests);
}

// For a broadcast or an fcollect.
SHMEMI_ALWAYS_INLINE void spread_vectors(const Block &block, Stretch stretch) {
  const shmemi_collective_t &args = block.launch.args;
  const char *source =
      block.shared.sources[args.kind == SHMEMI_BROADCAST ? args.root : block.launch.rank];
  SHMEMI_NO_UNROLL
  for (uint64_t at = stretch.first(); at < stretch.end; at += SHMEMI_DEPTH * stretch.step) {
    shmemi_unit_t vectors[SHMEMI_DEPTH] = {};
    EACH_VECTOR(d, SHMEMI_DEPTH, stretch, at)
    vectors[d] = shmemi_vector_load(source + here, VECTOR);
    SHMEMI_NO_UNROLL
    for (uint32_t step = 0; step < block.pes(); step++) {
      char *dest = block.shared.dests[block.rank_after(step)];
      if (dest == source) continue;
      EACH_VECTOR(d, SHMEMI_DEPTH, stretch, at)
      shmemi_vector_store(dest + here, vectors[d], VECTOR);
    }
  }
}

// For an alltoall.
template <typename Arithmetic>
SHMEMI_ALWAYS_INLINE void deal_vectors(const Block &block, Stretch stretch) {
  constexpr uint32_t GROUP = Arithmetic::GROUP;
  constexpr uint32_t DEPTH = Arithmetic::DEPTH;
  const shmemi_collective_t &args = block.launch.args;
  SHMEMI_NO_UNROLL
  for (uint64_t at = stretch.first(); at < stretch.end; at += DEPTH * stretch.step) {
    EACH_GROUP(group, Arithmetic, block.pes()) {
      shmemi_unit_t vectors[GROUP][DEPTH] = {};
      EACH(r, GROUP) {
        if (r && group + r >= block.pes()) break;
        const char *source = args.source + (group + r) * args.size;
        EACH_VECTOR(d, DEPTH, stretch, at)
        vectors[r][d] = shmemi_vector_load(source + here, VECTOR);
      }
      EACH(r, GROUP) {
        if (r && group + r >= block.pes()) break;
        char *dest = block.shared.dests[group + r];
        EACH_VECTOR(d, DEPTH, stretch, at) shmemi_vector_store(dest + here, vectors[r][d], VECTOR);
      }
    }
  }
}

// One share of a call that is not irregular, but for the bytes after its last whole vector.
template <typename Arithmetic>
SHMEMI_ALWAYS_INLINE void work_on_vectors(const Block &block) {
  const gpu_collective_t &launch = block.launch;
  Stretch stretch = {block.grid.workers(), 0, launch.direct.size / VECTOR * VECTOR, VECTOR};
  shmemi_expect_foreign_data();
  if constexpr (std::is_same_v<Arithmetic, AnyReducer>)
    combine_any_vectors(block, stretch.workers, stretch.end, receivers_of(block));
  else if constexpr (Arithmetic::COMBINES)
    combine_vectors<Arithmetic>(block, stretch, receivers_of(block));
  else if (launch.args.kind == SHMEMI_ALLTOALL)
    deal_vectors<Arithmetic>(block, stretch);
  else
    spread_vectors(block, stretch);
}

#endif
