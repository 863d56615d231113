/* The sizes of slots and of their bins. Here alone `finebins` and `pow2bins` differ: the first has
 * eight classes for each doubling of size, and the second one. Classes count from 0. */
#ifndef SHMEMI_SLAB_BINS_SIZE_CLASSES_H
#define SHMEMI_SLAB_BINS_SIZE_CLASSES_H

#include "../records/records.h"

enum { SHMEMI_FINE_CLASS_BITS = 3, SHMEMI_MOST_BIN_PAGES = 32, SHMEMI_BIN_SLOT_BITS = 9 };

/* Larger blocks take whole pages, which from here on is as fine a step as that of the classes. */
SHMEMI_INLINE uint32_t shmemi_largest_slot(shmemx_slab_t slab) {
  return (slab.class_bits ? 8U : 2U) << slab.page_shift;
}

SHMEMI_INLINE uint32_t shmemi_class_for(shmemx_slab_t slab, uint32_t size) {
  uint32_t units = (size - 1) >> SHMEMI_SLOT_SHIFT;
  uint32_t shift = shmemi_highest_bit32(units >> slab.class_bits | 1);
  return (shift << slab.class_bits) + (units >> shift);
}

/* False for 0, and in a slab without bins. */
SHMEMI_INLINE bool shmemi_is_slot_size(shmemx_slab_t slab, uint64_t size) {
  return !((size - 1) >> 32) & (shmemi_class_for(slab, (uint32_t)size) < slab.classes);
}

SHMEMI_INLINE uint32_t shmemi_slot_size(shmemx_slab_t slab, uint32_t size_class) {
  size_class = shmemi_opaque(size_class);
  uint32_t shift = shmemi_max32(size_class >> slab.class_bits, 1) - 1;
  return (size_class - (shift << slab.class_bits) + 1) << (shift + SHMEMI_SLOT_SHIFT);
}

/* The bytes that a request takes. */
SHMEMI_INLINE uint64_t shmemi_bins_round(shmemx_slab_t slab, uint64_t size) {
  return shmemi_is_slot_size(slab, size)
             ? shmemi_slot_size(slab, shmemi_class_for(slab, (uint32_t)size))
             : shmemi_round_up(size, shmemi_bit(slab.page_shift));
}

/* The pages of a full-size bin. It has up to 512 slots, or one page if that holds more, so under
 * 1/256 is left over at its end. Halving a longer bin leaves nothing over, since sizes have few
 * bits. */
SHMEMI_INLINE uint32_t shmemi_bin_pages(shmemx_slab_t slab, uint32_t slot_size) {
  uint32_t pages = shmemi_max32(slot_size >> (shmemi_page_shift(slab) - SHMEMI_BIN_SLOT_BITS), 1);
  return pages >> shmemi_highest_bit32((pages - 1) / (SHMEMI_MOST_BIN_PAGES / 2) | 1);
}

#endif
