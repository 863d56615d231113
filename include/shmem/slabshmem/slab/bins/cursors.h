/* Cursors. Each class has one for every part of the GPU, which names a young bin to allocate from.
 * This file says how many of them a class may fill, who refills one, and with how long a bin. */
#ifndef SHMEMI_SLAB_BINS_CURSORS_H
#define SHMEMI_SLAB_BINS_CURSORS_H

#include "bin.h"

/* A cursor holds the page of its last bin, and a flag. Its upper half counts its refills.
 * Only the thread that sets REFILLING opens a bin, so a crowd does not scatter over the slab.
 * After NO_ROOM, threads look for pages side by side instead of failing one after another. */
enum {
  SHMEMI_CURSOR_PAGE = SHMEMI_MOST_PAGES - 1,
  SHMEMI_CURSOR_LIVE = 1 << 24,
  SHMEMI_CURSOR_REFILLING = 1 << 25,
  SHMEMI_CURSOR_NO_ROOM = 1 << 26,
  SHMEMI_CURSOR_SHARES = 1 << 27, /* the part whose cursor to use is in place of the page */
  SHMEMI_CURSOR_UNREAD = 1 << 28  /* stands for the contents of one that was not looked at */
};

/* The cursor that a thread last dealt with. The part is kept rather than worked out again, since
 * the thread's shard may change between winning a cursor and filling it. */
typedef struct {
  uint32_t part : 11, refills : 11;
  uint32_t old_page : 10; /* its low bits */
} shmemi_cursor_view_t;

SHMEMI_INLINE shmemi_cursor_view_t shmemi_cursor_view(uint32_t part, uint64_t value) {
  shmemi_cursor_view_t view = {part, (uint32_t)(value >> 32), (uint32_t)value};
  return view;
}

/* Returns the cursor's lower half. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_cursor_read(shmemx_slab_t slab, uint32_t size_class,
                                                 uint32_t part, shmemi_cursor_view_t *view) {
  uint64_t value = shmemi_load_relaxed(shmemi_cursor(slab, size_class, part));
  *view = shmemi_cursor_view(part, value);
  return (uint32_t)value;
}

/* Reads this part's cursor, or the one that it shares. A warp that has nothing else to do gives
 * another a moment to refill that, since whole tries meanwhile would slow the other down. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_cursor_await(shmemx_slab_t slab, uint32_t size_class,
                                                  shmemi_cursor_view_t *view, bool has_time) {
  enum { MOST_READS = 16 };
  uint32_t part = shmemi_shard_index() & slab.cursor_mask;
  SHMEMI_NO_UNROLL
  for (uint32_t reads = 1;; reads++) {
    uint32_t seen = shmemi_cursor_read(slab, size_class, part, view);
    if (SHMEMI_LIKELY(!(seen & (SHMEMI_CURSOR_REFILLING | SHMEMI_CURSOR_SHARES))) ||
        reads >= (has_time ? MOST_READS : 2))
      return seen;
    if (seen & SHMEMI_CURSOR_SHARES)
      part = seen & SHMEMI_CURSOR_PAGE;
    else if (has_time)
      shmemi_nap(2);
    else
      return seen;
  }
}

SHMEMI_INLINE uint64_t shmemi_cursor_value(shmemi_cursor_view_t view, uint32_t contents) {
  return (uint64_t)view.refills << 32 | contents;
}

/* Whether the cursor was still as the thread saw it. */
SHMEMI_INLINE bool shmemi_cursor_swap(shmemx_slab_t slab, uint32_t size_class,
                                      shmemi_cursor_view_t view, uint32_t seen, uint32_t contents) {
  return shmemi_cas_relaxed(shmemi_cursor(slab, size_class, view.part),
                            shmemi_cursor_value(view, seen), shmemi_cursor_value(view, contents));
}

SHMEMI_INLINE void shmemi_cursor_refill(shmemx_slab_t slab, uint32_t size_class,
                                        shmemi_cursor_view_t view, uint32_t contents) {
  view.refills++;
  shmemi_store_relaxed(shmemi_cursor(slab, size_class, view.part),
                       shmemi_cursor_value(view, contents));
}

/* The pages of which cursors may hold a share. A young slab would be slow with so few of them. */
SHMEMI_INLINE uint32_t shmemi_nominal_pages(shmemx_slab_t slab, uint32_t top) {
  enum { LEAST_SIZE = 256 << 20 };
  return shmemi_max32(top, shmemi_min32(slab.pages, LEAST_SIZE >> shmemi_page_shift(slab)));
}

/* How many cursors a class may fill. More of them open bins faster, but each holds a bin that is
 * partly empty. A few classes share 1/8 of the slab or 3/8 of its vacant pages, and many classes
 * far less. But any class may have 1/32 as many as it has bins, and enough for 16 slots. */
SHMEMI_INLINE uint32_t shmemi_cursor_count(shmemx_slab_t slab, uint32_t size_class, uint32_t bins,
                                           uint32_t top) {
  enum { FEW_CLASSES = 12 };
  uint32_t in_use = shmemi_min32((uint32_t)shmemi_load_relaxed(shmemi_pages_in_use(slab)), top);
  uint64_t *word = &shmemi_head_no_hoist(slab)->classes_in_use.value;
  uint64_t classes = shmemi_load_relaxed(word);
  if (!(classes >> size_class % 64 & 1))
    classes = shmemi_fetch_set_relaxed(slab, word, shmemi_bit(size_class % 64)) |
              shmemi_bit(size_class % 64);
  uint32_t count = shmemi_count_bits(classes);
  uint32_t size = shmemi_slot_size(slab, size_class);
  uint32_t pages = shmemi_divide_roughly(
      shmemi_max32(shmemi_nominal_pages(slab, top) / 8, (top - in_use) / 8 * 3) * FEW_CLASSES,
      count * shmemi_max32(count, FEW_CLASSES));
  pages = shmemi_max32(pages, size >> (shmemi_page_shift(slab) - 4));
  return shmemi_max32(shmemi_divide_roughly(pages, shmemi_bin_pages(slab, size)), bins / 32 + 1);
}

/* Which of count cursors a thread uses in place of its own. It hashes, since on a GPU with few
 * warps the parts are all multiples of 8. */
SHMEMI_INLINE uint32_t shmemi_shared_part(uint32_t part, uint32_t count) {
  return (part * 0x9e3779b1U >> 16) * count >> 16;
}

/* The pages of a new bin for wanted slots. The first bins of a class, and of a cursor, are short,
 * so that a little demand holds little memory. */
SHMEMI_INLINE uint32_t shmemi_pages_wanted(shmemx_slab_t slab, uint32_t size_class, uint32_t wanted,
                                           uint32_t bins, uint32_t top, uint32_t refills) {
  uint32_t size = shmemi_slot_size(slab, size_class);
  uint32_t needed = ((shmemi_min32(wanted, 32) * size - 1) >> slab.page_shift) + 1;
  bins = shmemi_min32(bins, SHMEMI_MOST_BIN_PAGES);
  uint32_t earned = shmemi_min32((4 * bins + needed) * (top / 8192) + bins, refills * 8);
  return shmemi_min32(shmemi_max32(needed, earned), shmemi_bin_pages(slab, size));
}

#endif
