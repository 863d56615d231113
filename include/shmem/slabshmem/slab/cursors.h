/* Cursors. Each class has one for every part of the GPU, which names a young bin to allocate from.
 * This file says how many of them a class may fill, who refills one, and with how long a bin. */
#ifndef SHMEMI_SLAB_CURSORS_H
#define SHMEMI_SLAB_CURSORS_H

#include "bin.h"

/* A cursor holds its page plus 1, or a flag. Above that is its turn, which counts its refills.
 * Only the thread that sets REFILLING opens a bin, so a crowd does not scatter over the slab.
 * After NO_ROOM, threads look for pages side by side instead of failing one after another. */
enum {
  SHMEMI_CURSOR_PAGE = (1 << 19) - 1,
  SHMEMI_CURSOR_REFILLING = 1 << 19,
  SHMEMI_CURSOR_NO_ROOM = 1 << 20,
  SHMEMI_CURSOR_TURN_SHIFT = 21
};

/* The cursor that a thread last dealt with. The part is kept rather than worked out again, since
 * the thread's home may change between winning a cursor and filling it. */
typedef struct {
  uint32_t part : 11, turn : 11;
  uint32_t is_used : 1;
  uint32_t rounds : 9; /* for how long it has seen this turn's refill under way */
} shmemi_cursor_view_t;

SHMEMI_INLINE uint32_t shmemi_cursor_value(shmemi_cursor_view_t view, uint32_t contents) {
  return (uint32_t)view.turn << SHMEMI_CURSOR_TURN_SHIFT | contents;
}

SHMEMI_INLINE void shmemi_cursor_end_refill(shmemx_slab_t slab, uint32_t size_class,
                                            shmemi_cursor_view_t view, uint32_t contents) {
  if (view.is_used)
    shmemi_store_relaxed(shmemi_cursor(slab, size_class, view.part),
                         shmemi_cursor_value(view, contents));
}

/* Whether this thread is to refill the cursor, which held seen. A refill that seems to have stopped
 * is taken over, so that a thread which has lost its core holds up no others. */
SHMEMI_INLINE bool shmemi_cursor_win(shmemx_slab_t slab, uint32_t size_class,
                                     shmemi_cursor_view_t *view, uint32_t seen) {
  enum { PATIENCE = 256 };
  uint32_t turn = seen >> SHMEMI_CURSOR_TURN_SHIFT;
  if (seen & SHMEMI_CURSOR_REFILLING) {
    view->rounds = view->turn == turn ? view->rounds + 1 : 0;
    view->turn = turn;
    shmemi_pause();
    if (view->rounds < PATIENCE) return false;
  }
  view->turn = turn + 1;
  view->rounds = 0;
  return shmemi_cas_acquire(shmemi_cursor(slab, size_class, view->part), seen,
                            shmemi_cursor_value(*view, SHMEMI_CURSOR_REFILLING));
}

/* How many cursors a class may fill. More of them open bins faster, but each holds a bin that is
 * partly empty. A few classes share 1/8 of the slab, and many classes far less. But any class may
 * have 1/32 as many as it has bins, and enough for 16 slots. */
SHMEMI_INLINE uint32_t shmemi_cursor_count(shmemx_slab_t slab, uint32_t size_class, uint32_t bins,
                                           uint64_t classes) {
  enum { FEW_CLASSES = 12 };
  if (!(classes >> size_class % 64 & 1))
    classes = shmemi_fetch_set_acquire(&shmemi_slab_head(slab)->classes_in_use.value,
                                       shmemi_bit(size_class % 64)) |
              shmemi_bit(size_class % 64);
  uint32_t count = shmemi_count_bits(classes);
  uint32_t size = shmemi_slot_size(slab, size_class);
  uint32_t pages = slab.pages / 8 * FEW_CLASSES / (count * shmemi_max32(count, FEW_CLASSES));
  pages = shmemi_max32(pages, size >> (slab.page_shift - 4));
  return shmemi_max32(pages / shmemi_bin_pages(slab, size), bins / 32 + 1);
}

/* Which of count cursors a thread uses in place of its own. It hashes, since on a GPU with few
 * warps the parts are all multiples of 8. */
SHMEMI_INLINE uint32_t shmemi_shared_part(uint32_t part, uint32_t count) {
  return (part * 0x9e3779b1U >> 16) * count >> 16;
}

/* The pages of a new bin for wanted slots. The first bins of a class, and of a cursor, are short,
 * so that a little demand holds little memory. */
SHMEMI_INLINE uint32_t shmemi_pages_wanted(shmemx_slab_t slab, uint32_t size_class, uint32_t wanted,
                                           uint32_t bins, uint32_t turn) {
  uint32_t size = shmemi_slot_size(slab, size_class);
  uint32_t needed = ((shmemi_min32(wanted, 32) * size - 1) >> slab.page_shift) + 1;
  uint32_t earned = shmemi_min32((4 * bins + needed) * (slab.pages / 8192) + bins, turn * 8);
  return shmemi_min32(shmemi_max32(needed, earned), shmemi_bin_pages(slab, size));
}

#endif
