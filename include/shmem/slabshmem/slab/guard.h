/* What ROCSHMEM_CHECK adds to a slab of any strategy.
 *
 * A block is followed by a red zone: a pattern from its last byte on, and then a word that holds
 * its size. Maps say where live blocks begin and end. A free checks the zone, fills the block with
 * the pattern, and marks it in a third map. Whoever gets that memory next checks the pattern.
 * A block that fills the slab has no zone. */
#ifndef SHMEMI_SLAB_GUARD_H
#define SHMEMI_SLAB_GUARD_H

#include "../comm/fault.h"
#include "records/records.h"

#define SHMEMI_GUARD_PATTERN 0xdbdbdbdbdbdbdbdbU
enum { SHMEMI_RED_ZONE = 1 << SHMEMI_SLOT_SHIFT };

SHMEMI_INLINE void shmemi_slab_refuse_pointer(void) {
  shmemi_fault("shmemx_slab_free, _realloc or _usable_size",
               "the pointer is not a live block of this slab: a double or foreign free");
}

/* The two words of a unit. */
SHMEMI_INLINE uint64_t *shmemi_unit_words(shmemx_slab_t slab, uint64_t unit) {
  return (uint64_t *)slab.base + 2 * unit;
}

SHMEMI_INLINE uint64_t shmemi_unit_of(shmemx_slab_t slab, const char *block) {
  return (uint64_t)(block - slab.base) >> SHMEMI_SLOT_SHIFT;
}

/* The bits from unit up to end that lie in unit's word. */
SHMEMI_INLINE uint64_t shmemi_map_bits(uint64_t unit, uint64_t end) {
  return shmemi_low_bits((unsigned)shmemi_min(end - unit, 64)) << (unit % 64);
}

/* The bytes of a block of at most the slab's size, with its red zone. */
SHMEMI_INLINE uint64_t shmemi_guarded_size(shmemx_slab_t slab, uint64_t size) {
  return shmemi_min(size + SHMEMI_RED_ZONE, shmemi_slab_size(slab));
}

SHMEMI_INLINE void shmemi_guard_paint(shmemx_slab_t slab, char *block, uint64_t size) {
  if (size + SHMEMI_RED_ZONE > shmemi_slab_size(slab)) return;
  uint64_t *size_word = (uint64_t *)block + 2 * shmemi_units_for(size) + 1;
  SHMEMI_NO_UNROLL
  for (char *byte = block + size; byte < (char *)size_word; byte++)
    *byte = (char)SHMEMI_GUARD_PATTERN;
  *size_word = size ^ SHMEMI_GUARD_PATTERN;
}

/* For a new block of size bytes, which has room for its red zone too. */
SHMEMI_INLINE void shmemi_guard_arm(shmemx_slab_t slab, char *block, uint64_t size) {
  uint64_t unit = shmemi_unit_of(slab, block);
  uint64_t last = unit + shmemi_units_for(shmemi_guarded_size(slab, size)) - 1;
  shmemi_fetch_set_relaxed(slab, shmemi_map_word(slab, SHMEMI_MAP_FIRST_UNITS, unit),
                           shmemi_bit(unit % 64));
  if (size + SHMEMI_RED_ZONE <= shmemi_slab_size(slab))
    shmemi_fetch_set_relaxed(slab, shmemi_map_word(slab, SHMEMI_MAP_LAST_UNITS, last),
                             shmemi_bit(last % 64));
  SHMEMI_NO_UNROLL
  for (; unit <= last; unit = (unit | 63) + 1) {
    uint64_t freed = shmemi_map_bits(unit, last + 1);
    freed &= shmemi_fetch_clear_acquire(slab, shmemi_map_word(slab, SHMEMI_MAP_FREED, unit), freed);
    SHMEMI_NO_UNROLL
    for (; freed; freed &= freed - 1) {
      const uint64_t *words = shmemi_unit_words(slab, unit / 64 * 64 + shmemi_lowest_bit(freed));
      if ((words[0] ^ SHMEMI_GUARD_PATTERN) | (words[1] ^ SHMEMI_GUARD_PATTERN))
        shmemi_fault("shmemx_slab_malloc",
                     "use after free: a block of this slab was written after it was freed");
    }
  }
  shmemi_guard_paint(slab, block, size);
}

/* The size that a live block was asked with. It stops the program unless the block is intact. */
SHMEMI_INLINE uint64_t shmemi_guard_size_of(shmemx_slab_t slab, const char *block) {
  uint64_t last = shmemi_unit_of(slab, block);
  if (!(shmemi_load_relaxed(shmemi_map_word(slab, SHMEMI_MAP_FIRST_UNITS, last)) >> last % 64 & 1))
    shmemi_slab_refuse_pointer();
  uint64_t later;
  SHMEMI_NO_UNROLL
  while (!(later = shmemi_load_relaxed(shmemi_map_word(slab, SHMEMI_MAP_LAST_UNITS, last)) >>
                   last % 64)) {
    last = (last | 63) + 1;
    if (last >= shmemi_slab_size(slab) >> SHMEMI_SLOT_SHIFT) return shmemi_slab_size(slab);
  }
  last += shmemi_lowest_bit(later);
  const uint64_t *size_word = shmemi_unit_words(slab, last) + 1;
  uint64_t size = *size_word ^ SHMEMI_GUARD_PATTERN;
  bool is_intact = shmemi_units_for(size) == last - shmemi_unit_of(slab, block);
  SHMEMI_NO_UNROLL
  for (const char *byte = block + (is_intact ? size : 0);
       is_intact && byte < (const char *)size_word; byte++)
    is_intact = *byte == (char)SHMEMI_GUARD_PATTERN;
  if (!is_intact)
    shmemi_fault("shmemx_slab_free, _realloc or _usable_size",
                 "overrun: bytes past the end of the block were written");
  return size;
}

/* Before a block is freed. */
SHMEMI_INLINE void shmemi_guard_disarm(shmemx_slab_t slab, const char *block) {
  uint64_t unit = shmemi_unit_of(slab, block);
  uint64_t last =
      unit + shmemi_units_for(shmemi_guarded_size(slab, shmemi_guard_size_of(slab, block))) - 1;
  /* Of two threads that free one block at once, only one finds the bit. */
  if (!(shmemi_fetch_clear_acquire(slab, shmemi_map_word(slab, SHMEMI_MAP_FIRST_UNITS, unit),
                                   shmemi_bit(unit % 64)) >>
            unit % 64 &
        1))
    shmemi_slab_refuse_pointer();
  shmemi_clear_bits_relaxed(slab, shmemi_map_word(slab, SHMEMI_MAP_LAST_UNITS, last),
                            shmemi_bit(last % 64));
  SHMEMI_NO_UNROLL
  for (uint64_t *word = shmemi_unit_words(slab, unit); word < shmemi_unit_words(slab, last + 1);
       word++)
    *word = SHMEMI_GUARD_PATTERN;
  SHMEMI_NO_UNROLL
  for (; unit <= last; unit = (unit | 63) + 1)
    shmemi_set_bits_relaxed(slab, shmemi_map_word(slab, SHMEMI_MAP_FREED, unit),
                            shmemi_map_bits(unit, last + 1));
}

#endif
