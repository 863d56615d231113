/* Loads, stores and atomics on words that other PEs and the host use too. A word has 1 to 8 bytes,
 * and travels as the low bits of a uint64_t. */
#ifndef SHMEMI_ARCH_WORDS_H
#define SHMEMI_ARCH_WORDS_H

#include "../../shmem.h"
#include "portable.h"

typedef enum {
  SHMEMI_ATOMIC_FETCH,
  SHMEMI_ATOMIC_SET,
  SHMEMI_ATOMIC_SWAP,
  SHMEMI_ATOMIC_COMPARE_SWAP,
  SHMEMI_ATOMIC_ADD,
  SHMEMI_ATOMIC_AND,
  SHMEMI_ATOMIC_OR,
  SHMEMI_ATOMIC_XOR
} shmemi_atomic_op_t;

/* An atomic operation on a word of 4 or 8 bytes. */
typedef struct {
  uint64_t value, expected;
  shmemi_atomic_op_t op;
  uint32_t width;
} shmemi_atomic_t;

/* ThreadSanitizer cannot follow a fence, so there the accesses beside it give the order. */
#ifdef __SANITIZE_THREAD__
#define SHMEMI_LOAD_AS(T) __atomic_load_n((const T *)word, __ATOMIC_ACQUIRE)
#define SHMEMI_STORE_AS(T) __atomic_store_n((T *)word, (T)bits, __ATOMIC_RELEASE)
#else
#define SHMEMI_LOAD_AS(T) (*(const volatile T *)word)
#define SHMEMI_STORE_AS(T) *(volatile T *)word = (T)bits
#endif

/* These two order nothing, but are never cached, split or repeated. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_word_load_relaxed(const void *word, size_t width) {
  if (width == 8) return SHMEMI_LOAD_AS(uint64_t);
  if (width == 4) return SHMEMI_LOAD_AS(uint32_t);
  return width == 2 ? SHMEMI_LOAD_AS(uint16_t) : SHMEMI_LOAD_AS(uint8_t);
}

SHMEMI_ALWAYS_INLINE void shmemi_word_store_relaxed(void *word, uint64_t bits, size_t width) {
  if (width == 8) SHMEMI_STORE_AS(uint64_t);
  if (width == 4) SHMEMI_STORE_AS(uint32_t);
  if (width == 2) SHMEMI_STORE_AS(uint16_t);
  if (width == 1) SHMEMI_STORE_AS(uint8_t);
}

/* Of 2 bytes or more. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_word_load_acquire(const void *word, size_t width) {
#ifdef SHMEMI_ON_CUDA
  uint64_t bits;
  if (width == 8)
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(bits) : "l"(word) : "memory");
  else if (width == 4)
    asm volatile("ld.acquire.sys.u32 %0, [%1];" : "=l"(bits) : "l"(word) : "memory");
  else
    asm volatile("ld.acquire.sys.u16 %0, [%1];" : "=l"(bits) : "l"(word) : "memory");
  return bits;
#else
  if (width == 8) return __atomic_load_n((const uint64_t *)word, __ATOMIC_ACQUIRE);
  if (width == 4) return __atomic_load_n((const uint32_t *)word, __ATOMIC_ACQUIRE);
  return __atomic_load_n((const uint16_t *)word, __ATOMIC_ACQUIRE);
#endif
}

SHMEMI_ALWAYS_INLINE void shmemi_system_fence(void) {
#if defined(SHMEMI_ON_CUDA)
  asm volatile("fence.acq_rel.sys;" ::: "memory");
#elif defined(SHMEMI_ON_HIP)
  __threadfence_system();
#elif !defined(__SANITIZE_THREAD__)
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

/* Also keeps a store before a later load, which CUDA's lighter fence does not. */
SHMEMI_ALWAYS_INLINE void shmemi_full_fence(void) {
#ifdef SHMEMI_ON_CUDA
  asm volatile("fence.sc.sys;" ::: "memory");
#else
  shmemi_system_fence();
#endif
}

/* clang-format off */
#ifdef SHMEMI_ON_CPU
#define SHMEMI_UPDATE(gpu, cpu) __atomic_##cpu(at, value, __ATOMIC_ACQ_REL)
#define SHMEMI_SET_WORD() __atomic_store_n(at, value, __ATOMIC_RELEASE)
#define SHMEMI_COMPARE_SWAP() \
  (__atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE), expected)
#else
#define SHMEMI_UPDATE(gpu, cpu) atomic##gpu##_system(at, value)
#define SHMEMI_SET_WORD() shmemi_word_store_relaxed(at, value, sizeof value)
#define SHMEMI_COMPARE_SWAP() atomicCAS_system(at, expected, value)
#endif
#define SHMEMI_APPLY_AS(T) \
  do { \
    T *at = (T *)word; \
    T value = (T)atomic.value; \
    T expected = (T)atomic.expected; \
    switch (atomic.op) { \
      case SHMEMI_ATOMIC_FETCH: return shmemi_word_load_acquire(at, sizeof value); \
      case SHMEMI_ATOMIC_SET: SHMEMI_SET_WORD(); return 0; \
      case SHMEMI_ATOMIC_SWAP: return SHMEMI_UPDATE(Exch, exchange_n); \
      case SHMEMI_ATOMIC_ADD: return SHMEMI_UPDATE(Add, fetch_add); \
      case SHMEMI_ATOMIC_AND: return SHMEMI_UPDATE(And, fetch_and); \
      case SHMEMI_ATOMIC_OR: return SHMEMI_UPDATE(Or, fetch_or); \
      case SHMEMI_ATOMIC_XOR: return SHMEMI_UPDATE(Xor, fetch_xor); \
      case SHMEMI_ATOMIC_COMPARE_SWAP: break; \
    } \
    return SHMEMI_COMPARE_SWAP(); \
  } while (0)
/* clang-format on */

/* PCIe carries only add, swap and compare-and-swap, and an AMD GPU drops the other atomics there.
 */
#ifdef SHMEMI_ON_HIP
#define SHMEMI_LOSES_BITWISE_ATOMICS true
#elif !defined(SHMEMI_LOSES_BITWISE_ATOMICS) /* tests set it */
#define SHMEMI_LOSES_BITWISE_ATOMICS false
#endif

/* Returns the word as it was. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_atomic_apply(void *word, shmemi_atomic_t atomic) {
  if (atomic.width == sizeof(unsigned)) SHMEMI_APPLY_AS(unsigned);
  SHMEMI_APPLY_AS(unsigned long long);
}

/* The same for and, or and xor, with compare-and-swap alone. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_atomic_by_swaps(void *word, shmemi_atomic_t atomic) {
  shmemi_atomic_t swap = {0, 0, SHMEMI_ATOMIC_COMPARE_SWAP, atomic.width};
  uint64_t seen = shmemi_word_load_relaxed(word, atomic.width);
  do {
    swap.expected = seen;
    swap.value = atomic.op == SHMEMI_ATOMIC_AND  ? seen & atomic.value
                 : atomic.op == SHMEMI_ATOMIC_OR ? seen | atomic.value
                                                 : seen ^ atomic.value;
  } while ((seen = shmemi_atomic_apply(word, swap)) != swap.expected);
  return seen;
}

/* For a word that may lie in another GPU's memory, or the host's. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_atomic_apply_anywhere(void *word, shmemi_atomic_t atomic) {
  return SHMEMI_LOSES_BITWISE_ATOMICS && atomic.op > SHMEMI_ATOMIC_ADD
             ? shmemi_atomic_by_swaps(word, atomic)
             : shmemi_atomic_apply(word, atomic);
}

SHMEMI_ALWAYS_INLINE bool shmemi_is_comparison(int comparison) {
  return comparison >= SHMEM_CMP_EQ && comparison <= SHMEM_CMP_LE;
}

/* With its sign bit flipped, a signed number compares as an unsigned one. */
SHMEMI_ALWAYS_INLINE bool shmemi_compare(uint64_t bits, int comparison, uint64_t value,
                                         size_t width, bool is_signed) {
  uint64_t flip = (uint64_t)is_signed << (8 * width - 1);
  bits ^= flip;
  value ^= flip;
  switch (comparison) {
    case SHMEM_CMP_EQ: return bits == value;
    case SHMEM_CMP_NE: return bits != value;
    case SHMEM_CMP_GT: return bits > value;
    case SHMEM_CMP_GE: return bits >= value;
    case SHMEM_CMP_LT: return bits < value;
    default: return bits <= value;
  }
}

#endif
