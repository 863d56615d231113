/* Operations across the lanes of a warp or wavefront, and the threads of a block.
 *
 * A CPU thread is a warp of one lane in a block of one warp. With SHMEMI_LANES_EMULATED the program
 * supplies the shmemi_emulated_ functions instead, which is how tests run 32 and 64 lanes.
 *
 * Every lane in `lanes` must make the call. Lanes of a wavefront move in lockstep, so a lane never
 * waits for another of its own wave in any other way. */
#ifndef SHMEMI_ARCH_LANES_H
#define SHMEMI_ARCH_LANES_H

#include "portable.h"

#ifdef SHMEMI_ON_CUDA
typedef uint32_t shmemi_lanes_t;
#else
typedef uint64_t shmemi_lanes_t;
#endif

typedef struct {
  unsigned thread;  /* in its block, counted through all three dimensions */
  unsigned threads; /* of the block */
  unsigned width;   /* of a warp */
} shmemi_shape_t;

#if defined(SHMEMI_ON_CPU) && defined(SHMEMI_LANES_EMULATED)
#define SHMEMI_EMULATED 1
shmemi_shape_t shmemi_emulated_shape(void);
shmemi_lanes_t shmemi_emulated_active(void);
/* Waits for the lanes, and gives the value of each. */
const uint64_t *shmemi_emulated_exchange(shmemi_lanes_t lanes, uint64_t value);
void shmemi_emulated_block_sync(void);
void **shmemi_emulated_block_word(void);
uint32_t shmemi_emulated_shard_index(void);
#endif

SHMEMI_INLINE shmemi_shape_t shmemi_shape(void) {
#if defined(SHMEMI_EMULATED)
  return shmemi_emulated_shape();
#elif defined(SHMEMI_ON_CPU)
  shmemi_shape_t shape = {0, 1, 1};
  return shape;
#else
  shmemi_shape_t shape = {threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z),
                          blockDim.x * blockDim.y * blockDim.z, 32};
#ifdef SHMEMI_ON_HIP
  shape.width = warpSize;
#endif
  return shape;
#endif
}

SHMEMI_INLINE unsigned shmemi_lane(void) {
#ifdef SHMEMI_ON_CUDA
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
#else
  return shmemi_shape().thread % shmemi_shape().width;
#endif
}

SHMEMI_INLINE shmemi_lanes_t shmemi_own_lane(void) { return (shmemi_lanes_t)1 << shmemi_lane(); }

SHMEMI_INLINE unsigned shmemi_lane_count(shmemi_lanes_t lanes) {
#ifdef SHMEMI_ON_CUDA
  return (unsigned)__popc(lanes);
#else
  return shmemi_count_bits(lanes);
#endif
}

SHMEMI_INLINE unsigned shmemi_leader(shmemi_lanes_t lanes) {
#ifdef SHMEMI_ON_CUDA
  return (unsigned)__ffs((int)lanes) - 1;
#else
  return shmemi_lowest_bit(lanes);
#endif
}

/* How many of the lanes come before this one. */
SHMEMI_INLINE unsigned shmemi_rank(shmemi_lanes_t lanes) {
  return shmemi_lane_count(lanes & (shmemi_own_lane() - 1));
}

/* The lanes of this warp that exist: the last warp of a block may be short. */
SHMEMI_INLINE shmemi_lanes_t shmemi_whole_warp(void) {
  shmemi_shape_t shape = shmemi_shape();
  return (shmemi_lanes_t)shmemi_low_bits(
      shmemi_min32(shape.threads - (shape.thread - shmemi_lane()), shape.width));
}

/* The lanes that happen to be here together. */
SHMEMI_ALWAYS_INLINE shmemi_lanes_t shmemi_active(void) {
#if defined(SHMEMI_ON_CUDA)
  /* The own lane is among them anyway. Without it the compiler takes the mask for the same in the
   * whole warp, and one part of a divided warp may then wait with another's. */
  shmemi_lanes_t own;
  asm("mov.u32 %0, %%lanemask_eq;" : "=r"(own));
  return __activemask() | own;
#elif defined(SHMEMI_ON_HIP)
  return __ballot(1);
#elif defined(SHMEMI_EMULATED)
  return shmemi_emulated_active();
#else
  return 1;
#endif
}

/* Also orders the lanes' loads and stores. */
SHMEMI_INLINE void shmemi_lanes_sync(shmemi_lanes_t lanes) {
  (void)lanes;
#if defined(SHMEMI_ON_CUDA)
  __syncwarp(lanes);
#elif defined(SHMEMI_ON_HIP)
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#elif defined(SHMEMI_EMULATED)
  shmemi_emulated_exchange(lanes, 0);
#endif
}

SHMEMI_INLINE uint64_t shmemi_shuffle(shmemi_lanes_t lanes, uint64_t value, unsigned from) {
  (void)lanes, (void)from;
#if defined(SHMEMI_ON_CUDA)
  return __shfl_sync(lanes, (unsigned long long)value, (int)from);
#elif defined(SHMEMI_ON_HIP)
  return __shfl((unsigned long long)value, (int)from);
#elif defined(SHMEMI_EMULATED)
  return shmemi_emulated_exchange(lanes, value)[from];
#else
  return value;
#endif
}

SHMEMI_INLINE uint32_t shmemi_shuffle32(shmemi_lanes_t lanes, uint32_t value, unsigned from) {
#ifdef SHMEMI_ON_CUDA
  return __shfl_sync(lanes, value, (int)from);
#else
  return (uint32_t)shmemi_shuffle(lanes, value, from);
#endif
}

SHMEMI_INLINE shmemi_lanes_t shmemi_ballot(shmemi_lanes_t lanes, bool vote) {
#if defined(SHMEMI_ON_CUDA)
  return __ballot_sync(lanes, vote) & lanes;
#elif defined(SHMEMI_ON_HIP)
  return __ballot(vote) & lanes;
#elif defined(SHMEMI_EMULATED)
  const uint64_t *votes = shmemi_emulated_exchange(lanes, vote);
  shmemi_lanes_t ayes = 0;
  for (; lanes; lanes &= lanes - 1) ayes |= votes[shmemi_leader(lanes)] << shmemi_leader(lanes);
  return ayes;
#else
  return vote ? lanes : 0;
#endif
}

/* Those of the lanes that pass the same key as the leader of some. */
SHMEMI_INLINE shmemi_lanes_t shmemi_like_leader(shmemi_lanes_t lanes, shmemi_lanes_t some,
                                                uint64_t key) {
  return shmemi_ballot(lanes, key == shmemi_shuffle(lanes, key, shmemi_leader(some)));
}

/* Those of the lanes that pass the same key as this one. */
SHMEMI_INLINE shmemi_lanes_t shmemi_match(shmemi_lanes_t lanes, uint64_t key) {
#ifdef SHMEMI_ON_CUDA
  return __match_any_sync(lanes, (unsigned long long)key);
#else
  shmemi_lanes_t peers = 0;
  for (shmemi_lanes_t rest = lanes; rest;) {
    shmemi_lanes_t same = shmemi_like_leader(lanes, rest, key);
    if (same & shmemi_own_lane()) peers = same;
    rest &= ~same;
  }
  return peers;
#endif
}

SHMEMI_INLINE shmemi_lanes_t shmemi_match32(shmemi_lanes_t lanes, uint32_t key) {
#ifdef SHMEMI_ON_CUDA
  return __match_any_sync(lanes, key);
#else
  return shmemi_match(lanes, key);
#endif
}

/* The sum of the values of the lanes before this one, and in *total of all. */
SHMEMI_INLINE uint64_t shmemi_prefix_sum(shmemi_lanes_t lanes, uint64_t value, uint64_t *total) {
  if (shmemi_like_leader(lanes, lanes, value) == lanes) {
    *total = value * shmemi_lane_count(lanes);
    return value * shmemi_rank(lanes);
  }
  uint64_t before = 0;
  *total = 0;
  for (shmemi_lanes_t rest = lanes; rest; rest &= rest - 1) {
    if (shmemi_leader(rest) == shmemi_lane()) before = *total;
    *total += shmemi_shuffle(lanes, value, shmemi_leader(rest));
  }
  return before;
}

/* Runs the statement that follows on each of the lanes, one after another. */
#define SHMEMI_IN_TURN(lanes)                                    \
  for (shmemi_lanes_t shmemi_rest = (lanes); shmemi_rest;        \
       shmemi_rest &= shmemi_rest - 1, shmemi_lanes_sync(lanes)) \
    if (shmemi_leader(shmemi_rest) == shmemi_lane())

/* Runs the statement that follows with `group` set to the lanes that are here with the same key.
 * In lockstep the groups take turns: otherwise one could hold a lock while it waits for another
 * group to get a second lock. CUDA's lanes move on by themselves. */
#ifdef SHMEMI_ON_CUDA
#define SHMEMI_FOR_EACH_GROUP(group, key) \
  for (shmemi_lanes_t group = shmemi_match(shmemi_active(), key); (group); (group) = 0)
#else
#define SHMEMI_FOR_EACH_GROUP(group, key)                                                         \
  for (shmemi_lanes_t shmemi_all = shmemi_active(), shmemi_left = shmemi_all, group; shmemi_left; \
       shmemi_left &= ~(group), shmemi_lanes_sync(shmemi_all))                                    \
    if (((group) = shmemi_like_leader(shmemi_all, shmemi_left, key)) & shmemi_own_lane())
#endif

/* Runs the statement that follows, which no lane may jump out of, and then has the lanes go on
 * together. After a loop over atomics CUDA's lanes would stay apart, and each part of the warp
 * would run all that follows by itself. */
#ifdef SHMEMI_ON_CUDA
#define SHMEMI_REJOIN_AFTER(has_lanes)                                                   \
  for (shmemi_lanes_t shmemi_joint = (has_lanes) ? shmemi_active() : 1, shmemi_once = 1; \
       shmemi_once; (has_lanes) ? __syncwarp(shmemi_joint) : (void)0, shmemi_once = 0)
#else
#define SHMEMI_REJOIN_AFTER(has_lanes)
#endif

SHMEMI_INLINE bool shmemi_is_one_lane(shmemi_lanes_t lanes) { return !(lanes & (lanes - 1)); }

SHMEMI_ALWAYS_INLINE bool shmemi_is_alone(void) {
#ifdef SHMEMI_ON_CUDA
  return shmemi_is_one_lane(__activemask());
#else
  return shmemi_is_one_lane(shmemi_active());
#endif
}

/* 0 for the first of the lanes that are here. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_rank_here(void) {
#ifdef SHMEMI_ON_CUDA
  return shmemi_rank(__activemask());
#else
  return 0;
#endif
}

SHMEMI_INLINE void shmemi_block_sync(void) {
#if defined(SHMEMI_EMULATED)
  shmemi_emulated_block_sync();
#elif !defined(SHMEMI_ON_CPU)
#ifdef SHMEMI_ON_HIP
  /* One thread's fence stands for the whole block's stores. But AMD's barrier lets a wave's stores
   * stay on their way, and a fence waits only for its own wave's. */
#if defined(__GFX9__) || defined(__gfx908__) || defined(__gfx90a__)
  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
#endif
#endif
  __syncthreads();
#endif
}

/* A number for where this thread runs: its compute unit, times 8, plus a part of that unit.
 * It may change at any moment, since a GPU can move a warp. */
SHMEMI_INLINE uint32_t shmemi_shard_index(void) {
#if defined(SHMEMI_ON_CUDA)
  uint32_t unit, warp;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(unit));
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(warp));
  return unit * 8 + warp / 4 % 8;
#elif defined(SHMEMI_ON_HIP)
  return __smid() * 8 + blockIdx.x / 64 % 8;
#elif defined(SHMEMI_EMULATED)
  return shmemi_emulated_shard_index();
#else
  static __thread char mark;
  return (uint32_t)((uintptr_t)&mark * 0x9e3779b97f4a7c15U >> 48);
#endif
}

#endif
