/* Atomics for HIP, CUDA and CPU threads.
 *
 * On a GPU every call that returns a value acquires, so it is done before the thread's next one
 * starts. The post calls do not wait, and only shmemi_fence_release orders a thread's earlier
 * stores. On a CPU everything is sequentially consistent, which ThreadSanitizer can follow. */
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
  asm volatile("atom.acquire.gpu.global." ptx " %0, [%1], %2;" \
               : "=l"(result) : SHMEMI_GLOBAL(word), "l"(value) : "memory")
#define SHMEMI_POST_WORD(word, value, ptx, op) \
  asm volatile("red.relaxed.gpu.global." ptx " [%0], %1;" :: SHMEMI_GLOBAL(word), "l"(value) : "memory")
#define SHMEMI_SWAP_WORD_IF(seen, word, value) \
  asm volatile("atom.acquire.gpu.global.cas.b64 %0, [%1], %0, %2;" \
               : "+l"(seen) : SHMEMI_GLOBAL(word), "l"(value) : "memory")
#define SHMEMI_RELEASE() asm volatile("fence.acq_rel.gpu;" ::: "memory")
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
  SHMEMI_FETCH_WORD(before, word, value, "add.u64", fetch_add);
  return before;
}

SHMEMI_INLINE void shmemi_add_relaxed(uint64_t *word, uint64_t value) {
  SHMEMI_POST_WORD(word, value, "add.u64", fetch_add);
}

SHMEMI_INLINE uint64_t shmemi_fetch_set_acquire(uint64_t *word, uint64_t bits) {
  uint64_t before;
  SHMEMI_FETCH_WORD(before, word, bits, "or.b64", fetch_or);
  return before;
}

SHMEMI_INLINE uint64_t shmemi_fetch_clear_acquire(uint64_t *word, uint64_t bits) {
  uint64_t before;
  SHMEMI_FETCH_WORD(before, word, ~bits, "and.b64", fetch_and);
  return before;
}

SHMEMI_INLINE uint64_t shmemi_fetch_flip_acquire(uint64_t *word, uint64_t bits) {
  uint64_t before;
  SHMEMI_FETCH_WORD(before, word, bits, "xor.b64", fetch_xor);
  return before;
}

SHMEMI_INLINE void shmemi_flip_bits_relaxed(uint64_t *word, uint64_t bits) {
  SHMEMI_POST_WORD(word, bits, "xor.b64", fetch_xor);
}

SHMEMI_INLINE void shmemi_set_bits_relaxed(uint64_t *word, uint64_t bits) {
  SHMEMI_POST_WORD(word, bits, "or.b64", fetch_or);
}

SHMEMI_INLINE void shmemi_clear_bits_relaxed(uint64_t *word, uint64_t bits) {
  SHMEMI_POST_WORD(word, ~bits, "and.b64", fetch_and);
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

SHMEMI_INLINE void shmemi_store_relaxed(uint64_t *word, uint64_t value) {
  SHMEMI_STORE_WORD(word, value);
}

SHMEMI_INLINE bool shmemi_cas_acquire(uint64_t *word, uint64_t expected, uint64_t value) {
  uint64_t seen = expected;
  SHMEMI_SWAP_WORD_IF(seen, word, value);
  return seen == expected;
}

SHMEMI_INLINE void shmemi_min_relaxed(uint64_t *word, uint64_t value) {
#ifdef SHMEMI_ON_CPU
  for (uint64_t seen;
       (seen = shmemi_load_relaxed(word)) > value && !shmemi_cas_acquire(word, seen, value);)
    continue;
#else
  SHMEMI_POST_WORD(word, value, "min.u64", fetch_min);
#endif
}

SHMEMI_INLINE void shmemi_max_relaxed(uint64_t *word, uint64_t value) {
#ifdef SHMEMI_ON_CPU
  for (uint64_t seen;
       (seen = shmemi_load_relaxed(word)) < value && !shmemi_cas_acquire(word, seen, value);)
    continue;
#else
  SHMEMI_POST_WORD(word, value, "max.u64", fetch_max);
#endif
}

SHMEMI_INLINE void shmemi_fence_release(void) { SHMEMI_RELEASE(); }
SHMEMI_INLINE void shmemi_pause(void) { SHMEMI_PAUSE(); }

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
