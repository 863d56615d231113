// What a collective's kernel does with the data, which comes in words of 8 bytes. A thread loads
// DEPTH positions from each of GROUP ranks before it uses any, so that as many loads are under way
// for two PEs as for more.
#ifndef GPU_KERNELS_COLLECTIVE_ARITHMETIC_H
#define GPU_KERNELS_COLLECTIVE_ARITHMETIC_H

#include <slabshmem/collectives/combine.h>

#include "gpu/kernels/collective/launch.h"
#include "gpu/kernels/grid.h"

#define EACH(i, count) SHMEMI_UNROLL for (uint32_t i = 0; i < (count); i++)

template <uint32_t RANKS, uint32_t POSITIONS, bool TAKES_MORE_RANKS>
struct Batch {
  static constexpr uint32_t GROUP = RANKS, DEPTH = POSITIONS;
  static constexpr bool HAS_GROUPS = TAKES_MORE_RANKS;
};

template <typename Batch>
struct Moves : Batch {
  static constexpr bool COMBINES = false;
};

// Of two floats. A double's product rounds as a float's division would, which takes a call.
SHMEMI_ALWAYS_INLINE uint64_t scale(uint64_t pair, double factor) {
  auto one = [factor](uint64_t bits) -> uint64_t {
    return shmemi_float_bits(
        static_cast<float>(shmemi_float_of(static_cast<uint32_t>(bits)) * factor));
  };
  return one(pair) | one(pair >> 32) << 32;
}

// And averages.
template <uint8_t NUMBER, uint8_t WIDTH, typename Batch>
struct Sums : Batch {
  static constexpr bool COMBINES = true;

  // Adds the words of the first `count` ranks, in their order.
  template <uint32_t GROUP, uint32_t WORDS>
  SHMEMI_ALWAYS_INLINE void add(const gpu_collective_t &, shmemi_unit_t (&totals)[WORDS],
                                uint64_t (&words)[GROUP][WORDS], uint32_t count, bool is_first) {
    EACH(r, GROUP) {
      if (r && Batch::HAS_GROUPS && r >= count) break;
      EACH(w, WORDS)
      totals[w] = shmemi_accumulate({SHMEMI_OP_sum, NUMBER, WIDTH}, totals[w], {words[r][w], 0},
                                    is_first && !r);
    }
  }

  template <uint32_t WORDS>
  SHMEMI_ALWAYS_INLINE void finish(const gpu_collective_t &launch, shmemi_unit_t (&totals)[WORDS]) {
    if (SHMEMI_UNLIKELY(launch.args.reducer.op == SHMEMI_OP_avg)) EACH(w, WORDS)
    totals[w] = {scale(totals[w].low, launch.reciprocal), scale(totals[w].high, launch.reciprocal)};
    EACH(w, WORDS) totals[w] = shmemi_result({SHMEMI_OP_sum, NUMBER, WIDTH}, totals[w], 1);
  }
};

SHMEMI_NOINLINE shmemi_unit_t average_of(shmemi_unit_t total, const gpu_collective_t &launch) {
  shmemi_reducer_t reducer = launch.args.reducer;
  if (reducer.width == 8) return {shmemi_divide(reducer, total.low, launch.pes), 0};
  return {scale(total.low, launch.reciprocal), scale(total.high, launch.reciprocal)};
}

// Each use of it has the code of every reducer.
struct AnyReducer {
  static constexpr uint32_t GROUP = 2, DEPTH = 2;
  static constexpr bool HAS_GROUPS = true, COMBINES = true;

  template <uint32_t WORDS>
  SHMEMI_ALWAYS_INLINE void add_one(shmemi_reducer_t reducer, shmemi_unit_t (&totals)[WORDS],
                                    const uint64_t (&words)[WORDS], bool is_first) {
    SHMEMI_WITH_CONSTANT_REDUCER(
        reducer, EACH(w, WORDS) {
          totals[w] = shmemi_accumulate(constant, totals[w], {words[w], 0}, is_first);
          if (!shmemi_reducer_widens(constant)) totals[w].high = 0;
        });
  }

  template <uint32_t WORDS>
  SHMEMI_ALWAYS_INLINE void add(const gpu_collective_t &launch, shmemi_unit_t (&totals)[WORDS],
                                uint64_t (&words)[GROUP][WORDS], uint32_t count, bool is_first) {
    SHMEMI_NO_UNROLL
    for (count = shmemi_min32(count, GROUP); count; count--, is_first = false) {
      add_one(launch.args.reducer, totals, words[0], is_first);
      EACH(w, WORDS) words[0][w] = words[1][w];
    }
  }

  template <uint32_t WORDS>
  SHMEMI_ALWAYS_INLINE void finish(const gpu_collective_t &launch, shmemi_unit_t (&totals)[WORDS]) {
    shmemi_reducer_t reducer = launch.args.reducer;
    if (reducer.op == SHMEMI_OP_avg) EACH(w, WORDS) totals[w] = average_of(totals[w], launch);
    if (shmemi_reducer_widens(reducer)) EACH(w, WORDS)
    totals[w] = shmemi_result({SHMEMI_OP_sum, reducer.number, 2}, totals[w], 1);
  }
};

SHMEMI_NOINLINE shmemi_unit_t add_any(shmemi_reducer_t reducer, shmemi_unit_t total, uint64_t word,
                                      bool is_first) {
  shmemi_unit_t totals[] = {total};
  AnyReducer::add_one(reducer, totals, {word}, is_first);
  return totals[0];
}

// The same by a call for each word, where the size of the code matters more than its speed.
struct CalledReducer : AnyReducer {
  static constexpr uint32_t GROUP = 4, DEPTH = 1;

  template <uint32_t RANKS, uint32_t WORDS>
  SHMEMI_ALWAYS_INLINE void add(const gpu_collective_t &launch, shmemi_unit_t (&totals)[WORDS],
                                uint64_t (&words)[RANKS][WORDS], uint32_t count, bool is_first) {
    EACH(r, RANKS) {
      if (r >= count) continue; /* HIP's compiler does not unroll it with a break */
      EACH(w, WORDS)
      totals[w] = add_any(launch.args.reducer, totals[w], words[r][w], is_first && !r);
    }
  }
};

// Calls body(Arithmetic{}), for any but ANY_REDUCER.
template <typename Batch, typename Body>
SHMEMI_ALWAYS_INLINE auto with_arithmetic(const gpu_collective_t &launch, Body body) {
  if (launch.arithmetic == BFLOAT16_SUMS) return body(Sums<SHMEMI_BFLOAT, 2, Batch>{});
  if (launch.arithmetic == ONLY_MOVES) return body(Moves<Batch>{});
  if (launch.arithmetic == FLOAT_SUMS) return body(Sums<SHMEMI_REAL, 4, Batch>{});
  return body(Sums<SHMEMI_REAL, 2, Batch>{});
}

// The first rank of each group. Without HAS_GROUPS, the team is one group.
#define EACH_GROUP(first, Arithmetic, pes)                                                \
  SHMEMI_NO_UNROLL for (uint32_t first = 0; first < (Arithmetic::HAS_GROUPS ? (pes) : 1); \
                        first += Arithmetic::GROUP)

#endif
