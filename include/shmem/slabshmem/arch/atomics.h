/* Atomics for HIP, CUDA and CPU threads.
 *
 * On NVIDIA GPUs an acquire empties the compute unit's L1 cache, which slows every warp there. So
 * most calls are relaxed: one is done before another only if the second depends on its result, or
 * shmemi_fence_release lies between them. Calls that return nothing do not wait. On AMD GPUs every
 * call that returns a value acquires. On a CPU all are sequentially consistent, which
 * ThreadSanitizer can follow. */
#ifndef SHMEMI_ARCH_ATOMICS_H
#define SHMEMI_ARCH_ATOMICS_H

#include "portable.h"

/* Tests define SHMEMI_BEFORE_ATOMIC to switch threads there. */
#ifndef SHMEMI_BEFORE_ATOMIC
#define SHMEMI_BEFORE_ATOMIC() (void)0
#endif

#ifdef SHMEMI_ON_CPU
#include <sched.h>
#endif

/* clang-format off */
#if defined(SHMEMI_ON_CUDA)
#define SHMEMI_GLOBAL(word) "l"(__cvta_generic_to_global(word))
#define SHMEMI_LOAD_WORD(result, word, ptx, order) \
  asm volatile("ld." ptx ".gpu.global.u64 %0, [%1];" : "=l"(result) : SHMEMI_GLOBAL(word) : "memory")
#define SHMEMI_STORE_WORD(word, value) \
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" :: SHMEMI_GLOBAL(word), "l"(value) : "memory")
#define SHMEMI_FETCH_WORD(result, word, value, ptx, op) \
  asm volatile("atom.gpu.global." ptx " %0, [%1], %2;" \
               : "=l"(result) : SHMEMI_GLOBAL(word), "l"(value) : "memory")
#define SHMEMI_POST_WORD(word, value, ptx, op) \
  asm volatile("red.relaxed.gpu.global." ptx " [%0], %1;" :: SHMEMI_GLOBAL(word), "l"(value) : "memory")
#define SHMEMI_SWAP_WORD_IF(seen, word, value) \
  asm volatile("atom.relaxed.gpu.global.cas.b64 %0, [%1], %0, %2;" \
               : "+l"(seen) : SHMEMI_GLOBAL(word), "l"(value) : "memory")
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define SHMEMI_RELEASE() asm volatile("fence.release.gpu;" ::: "memory")
#else /* the only fence that there is, and it acquires too */
#define SHMEMI_RELEASE() asm volatile("fence.acq_rel.gpu;" ::: "memory")
#endif
#define SHMEMI_PAUSE() __nanosleep(64)

#elif defined(SHMEMI_ON_HIP)
#define SHMEMI_AGENT __HIP_MEMORY_SCOPE_AGENT
#define SHMEMI_LOAD_WORD(result, word, ptx, order) (result) = __hip_atomic_load(word, order, SHMEMI_AGENT)
#define SHMEMI_STORE_WORD(word, value) __hip_atomic_store(word, value, __ATOMIC_RELAXED, SHMEMI_AGENT)
#define SHMEMI_FETCH_WORD(result, word, value, ptx, op) \
  (result) = __hip_atomic_##op(word, value, __ATOMIC_ACQUIRE, SHMEMI_AGENT)
#define SHMEMI_POST_WORD(word, value, ptx, op) __hip_atomic_##op(word, value, __ATOMIC_RELAXED, SHMEMI_AGENT)
#define SHMEMI_SWAP_WORD_IF(seen, word, value) \
  __hip_atomic_compare_exchange_strong(word, &(seen), value, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE, SHMEMI_AGENT)
#define SHMEMI_RELEASE() __threadfence()
#define SHMEMI_PAUSE() __builtin_amdgcn_s_sleep(2)

#else
#define SHMEMI_STEP(operation) (SHMEMI_BEFORE_ATOMIC(), operation)
#define SHMEMI_LOAD_WORD(result, word, ptx, order) (result) = SHMEMI_STEP(__atomic_load_n(word, __ATOMIC_SEQ_CST))
#define SHMEMI_STORE_WORD(word, value) SHMEMI_STEP(__atomic_store_n(word, value, __ATOMIC_SEQ_CST))
#define SHMEMI_FETCH_WORD(result, word, value, ptx, op) (result) = SHMEMI_STEP(__atomic_##op(word, value, __ATOMIC_SEQ_CST))
#define SHMEMI_POST_WORD(word, value, ptx, op) SHMEMI_STEP(__atomic_##op(word, value, __ATOMIC_SEQ_CST))
#define SHMEMI_SWAP_WORD_IF(seen, word, value) \
  SHMEMI_STEP(__atomic_compare_exchange_n(word, &(seen), value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
#define SHMEMI_RELEASE() (void)0
#ifdef SHMEMI_LANES_EMULATED
void shmemi_emulated_pause(void);
#define SHMEMI_PAUSE() shmemi_emulated_pause()
#else
#define SHMEMI_PAUSE() sched_yield()
#endif
#endif

/* clang-format on */

SHMEMI_INLINE uint64_t shmemi_fetch_add_acquire(uint64_t *word, uint64_t value) {
  uint64_t before;
  SHMEMI_FETCH_WORD(before, word, value, "acquire.add.u64", fetch_add);
  return before;
}

SHMEMI_INLINE uint64_t shmemi_fetch_add_relaxed(uint64_t *word, uint64_t value) {
  uint64_t before;
  SHMEMI_FETCH_WORD(before, word, value, "relaxed.add.u64", fetch_add);
  return before;
}

SHMEMI_INLINE void shmemi_add_relaxed(uint64_t *word, uint64_t value) {
  SHMEMI_POST_WORD(word, value, "add.u64", fetch_add);
}

SHMEMI_INLINE uint64_t shmemi_load_acquire(const uint64_t *word) {
  uint64_t value;
  SHMEMI_LOAD_WORD(value, word, "acquire", __ATOMIC_ACQUIRE);
  return value;
}

/* A load that orders nothing, for hints. */
SHMEMI_INLINE uint64_t shmemi_load_relaxed(const uint64_t *word) {
  uint64_t value;
  SHMEMI_LOAD_WORD(value, word, "relaxed", __ATOMIC_RELAXED);
  return value;
}

/* The same, but it may give what this compute unit has seen some time ago. */
SHMEMI_INLINE uint64_t shmemi_load_cached(const uint64_t *word) {
#ifdef SHMEMI_ON_CUDA
  uint64_t value;
  asm volatile("ld.relaxed.cta.global.u64 %0, [%1];"
               : "=l"(value)
               : SHMEMI_GLOBAL(word)
               : "memory");
  return value;
#else
  return shmemi_load_relaxed(word);
#endif
}

/* Gives 0 unless is_wanted. It needs no branch, at whose end a GPU would wait for it. */
#ifdef SHMEMI_ON_CUDA
#define SHMEMI_FETCH_WORD_IF(is_wanted, result, word, value, ptx, op)                             \
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0; @p atom.gpu.global." ptx " %0, [%1], %2; }" \
               : "+l"(result)                                                                     \
               : SHMEMI_GLOBAL(word), "l"(value), "r"((uint32_t)(is_wanted))                      \
               : "memory")
#else
#define SHMEMI_FETCH_WORD_IF(is_wanted, ...) \
  if (is_wanted) SHMEMI_FETCH_WORD(__VA_ARGS__)
#endif

SHMEMI_INLINE uint64_t shmemi_fetch_add_relaxed_if(bool is_wanted, uint64_t *word, uint64_t value) {
  uint64_t before = 0;
  SHMEMI_FETCH_WORD_IF(is_wanted, before, word, value, "relaxed.add.u64", fetch_add);
  return before;
}

SHMEMI_INLINE void shmemi_store_relaxed(uint64_t *word, uint64_t value) {
  SHMEMI_STORE_WORD(word, value);
}

SHMEMI_INLINE bool shmemi_cas_relaxed(uint64_t *word, uint64_t expected, uint64_t value) {
  uint64_t seen = expected;
  SHMEMI_SWAP_WORD_IF(seen, word, value);
  return seen == expected;
}

SHMEMI_INLINE void shmemi_fence_release(void) { SHMEMI_RELEASE(); }
/* An atomic that is never made. Without one, CUDA's assembler moves a fence behind the wait for an
 * earlier load, and the two no longer travel side by side. */
SHMEMI_ALWAYS_INLINE void shmemi_pin_fence(const uint64_t *word, uint32_t not_zero) {
  (void)word, (void)not_zero;
#ifdef SHMEMI_ON_CUDA
  asm volatile(
      "{ .reg .pred p; setp.eq.u32 p, %1, 0; @p red.relaxed.gpu.global.or.b64 [%0], 0; }" ::"l"(
          word),
      "r"(not_zero)
      : "memory");
#endif
}

SHMEMI_INLINE void shmemi_pause(void) { SHMEMI_PAUSE(); }

/* So many pauses, each of a tenth of a microsecond or more. */
SHMEMI_INLINE void shmemi_nap(uint32_t pauses) {
  SHMEMI_NO_UNROLL
  while (pauses--) shmemi_pause();
}

/* The same for words in a block's shared memory, where only shmemi_shared_fence orders anything. */
#ifdef SHMEMI_ON_CPU
#define SHMEMI_NEAR(gpu, cpu, word, value) __atomic_##cpu(word, value, __ATOMIC_SEQ_CST)
#else
#define SHMEMI_NEAR(gpu, cpu, word, value) gpu(word, value)
#endif

SHMEMI_INLINE uint32_t shmemi_shared_fetch_add_relaxed(uint32_t *word, uint32_t value) {
  return SHMEMI_NEAR(atomicAdd, fetch_add, word, value);
}

SHMEMI_INLINE void shmemi_shared_set_bits_relaxed(uint32_t *word, uint32_t bits) {
  SHMEMI_NEAR(atomicOr, fetch_or, word, bits);
}

SHMEMI_INLINE uint32_t shmemi_shared_fetch_clear_relaxed(uint32_t *word, uint32_t bits) {
  return SHMEMI_NEAR(atomicAnd, fetch_and, word, ~bits);
}

SHMEMI_INLINE void shmemi_shared_store_relaxed(uint32_t *word, uint32_t value) {
  SHMEMI_NEAR(atomicExch, exchange_n, word, value);
}

SHMEMI_INLINE uint32_t shmemi_shared_load_relaxed(const uint32_t *word) {
#ifdef SHMEMI_ON_CPU
  return __atomic_load_n(word, __ATOMIC_SEQ_CST);
#elif defined(SHMEMI_ON_HIP)
  return __atomic_load_n(word,
                         __ATOMIC_RELAXED); /* a volatile load would take the slow flat path */
#else
  return *(const volatile uint32_t *)word;
#endif
}

SHMEMI_INLINE void shmemi_shared_fence(void) {
#if defined(SHMEMI_ON_CUDA)
  asm volatile("fence.acq_rel.cta;" ::: "memory");
#elif defined(SHMEMI_ON_HIP)
  __threadfence_block();
#endif
}

#endif
