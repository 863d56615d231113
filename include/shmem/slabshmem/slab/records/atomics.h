/* The atomics on a slab's records that PCIe does not carry. arch/atomics.h says what they order. */
#ifndef SHMEMI_SLAB_RECORDS_ATOMICS_H
#define SHMEMI_SLAB_RECORDS_ATOMICS_H

#include "../../abi/slab_handle.h"
#include "../../arch/atomics.h"
#include "../../arch/words.h"

/* Whether an AMD GPU would send the atomics on a slab's records over PCIe. */
SHMEMI_ALWAYS_INLINE bool shmemi_crosses_pcie(shmemx_slab_t slab) {
  return SHMEMI_LOSES_BITWISE_ATOMICS && slab.access & SHMEMI_SLAB_FOR_CPU;
}

SHMEMI_INLINE uint64_t shmemi_update_by_swaps(uint64_t *word, shmemi_atomic_op_t op,
                                              uint64_t bits) {
  shmemi_atomic_t atomic = {bits, 0, op, sizeof bits};
  uint64_t before = shmemi_atomic_by_swaps(word, atomic);
  shmemi_system_fence(); /* some callers acquire */
  return before;
}

SHMEMI_INLINE uint64_t shmemi_fetch_clear_acquire(shmemx_slab_t slab, uint64_t *word,
                                                  uint64_t bits) {
  if (shmemi_crosses_pcie(slab)) return shmemi_update_by_swaps(word, SHMEMI_ATOMIC_AND, ~bits);
  uint64_t before;
  SHMEMI_FETCH_WORD(before, word, ~bits, "acquire.and.b64", fetch_and);
  return before;
}

SHMEMI_INLINE uint64_t shmemi_fetch_set_relaxed(shmemx_slab_t slab, uint64_t *word, uint64_t bits) {
  if (shmemi_crosses_pcie(slab)) return shmemi_update_by_swaps(word, SHMEMI_ATOMIC_OR, bits);
  uint64_t before;
  SHMEMI_FETCH_WORD(before, word, bits, "relaxed.or.b64", fetch_or);
  return before;
}

SHMEMI_INLINE uint64_t shmemi_fetch_clear_relaxed(shmemx_slab_t slab, uint64_t *word,
                                                  uint64_t bits) {
  if (shmemi_crosses_pcie(slab)) return shmemi_update_by_swaps(word, SHMEMI_ATOMIC_AND, ~bits);
  uint64_t before;
  SHMEMI_FETCH_WORD(before, word, ~bits, "relaxed.and.b64", fetch_and);
  return before;
}

SHMEMI_INLINE uint64_t shmemi_fetch_flip_relaxed(shmemx_slab_t slab, uint64_t *word,
                                                 uint64_t bits) {
  if (shmemi_crosses_pcie(slab)) return shmemi_update_by_swaps(word, SHMEMI_ATOMIC_XOR, bits);
  uint64_t before;
  SHMEMI_FETCH_WORD(before, word, bits, "relaxed.xor.b64", fetch_xor);
  return before;
}

SHMEMI_INLINE void shmemi_flip_bits_relaxed(shmemx_slab_t slab, uint64_t *word, uint64_t bits) {
  if (shmemi_crosses_pcie(slab))
    shmemi_update_by_swaps(word, SHMEMI_ATOMIC_XOR, bits);
  else
    SHMEMI_POST_WORD(word, bits, "xor.b64", fetch_xor);
}

SHMEMI_INLINE void shmemi_set_bits_relaxed(shmemx_slab_t slab, uint64_t *word, uint64_t bits) {
  if (shmemi_crosses_pcie(slab))
    shmemi_update_by_swaps(word, SHMEMI_ATOMIC_OR, bits);
  else
    SHMEMI_POST_WORD(word, bits, "or.b64", fetch_or);
}

SHMEMI_INLINE void shmemi_clear_bits_relaxed(shmemx_slab_t slab, uint64_t *word, uint64_t bits) {
  if (shmemi_crosses_pcie(slab))
    shmemi_update_by_swaps(word, SHMEMI_ATOMIC_AND, ~bits);
  else
    SHMEMI_POST_WORD(word, ~bits, "and.b64", fetch_and);
}

SHMEMI_INLINE uint64_t shmemi_fetch_clear_relaxed_if(shmemx_slab_t slab, bool is_wanted,
                                                     uint64_t *word, uint64_t bits) {
  if (shmemi_crosses_pcie(slab))
    return is_wanted ? shmemi_fetch_clear_relaxed(slab, word, bits) : 0;
  uint64_t before = 0;
  SHMEMI_FETCH_WORD_IF(is_wanted, before, word, ~bits, "relaxed.and.b64", fetch_and);
  return before;
}

SHMEMI_INLINE void shmemi_min_relaxed(shmemx_slab_t slab, uint64_t *word, uint64_t value) {
#ifndef SHMEMI_ON_CPU
  if (!shmemi_crosses_pcie(slab)) {
    SHMEMI_POST_WORD(word, value, "min.u64", fetch_min);
    return;
  }
#endif
  (void)slab;
  for (uint64_t seen;
       (seen = shmemi_load_relaxed(word)) > value && !shmemi_cas_relaxed(word, seen, value);)
    continue;
}

SHMEMI_INLINE void shmemi_max_relaxed(shmemx_slab_t slab, uint64_t *word, uint64_t value) {
#ifndef SHMEMI_ON_CPU
  if (!shmemi_crosses_pcie(slab)) {
    SHMEMI_POST_WORD(word, value, "max.u64", fetch_max);
    return;
  }
#endif
  (void)slab;
  for (uint64_t seen;
       (seen = shmemi_load_relaxed(word)) < value && !shmemi_cas_relaxed(word, seen, value);)
    continue;
}

#endif
