/* The threads' side of a growing slab. The host maps memory under leaves, and says so in the link.
 * A thread then adopts them: it zeroes their records, and makes their pages vacant.
 *
 * One thread at a time has the turn, in which it adopts, or asks the host and waits. The others
 * only look whether the turn is over, between the rounds of their warps. So no lane waits for
 * another of its own wave, and one thread polls host memory. */
#ifndef SHMEMI_SLAB_BINS_GROWTH_H
#define SHMEMI_SLAB_BINS_GROWTH_H

#include "../../arch/words.h"
#include "pages.h"

/* The word of the turn. Its upper half counts the turns that brought pages, above those that did
 * not. Its lower half has the length of the run that the last turn was refused, or 0. */
#define SHMEMI_TURN_TAKEN 0x80000000U
enum { SHMEMI_IDLE_TURN_BITS = 5, SHMEMI_TURN_BITS = 11 };

SHMEMI_INLINE shmemi_slab_link_t *shmemi_link(shmemx_slab_t slab) {
  return (shmemi_slab_link_t *)(uintptr_t)shmemi_load_relaxed(&shmemi_growth(slab)->link);
}

SHMEMI_INLINE uint64_t shmemi_link_load(const uint64_t *word) {
#ifdef SHMEMI_ON_CUDA /* what depends on it is in new memory, of which no cache has old lines */
  return shmemi_word_load_relaxed(word, sizeof *word);
#else
  return shmemi_word_load_acquire(word, sizeof *word);
#endif
}

SHMEMI_INLINE void shmemi_link_send(shmemx_slab_t slab, uint64_t *word, uint64_t value) {
#ifdef SHMEMI_ON_CPU
  shmemi_store_relaxed(word, value);
  if (slab.access & SHMEMI_SLAB_FOR_CPU) shmemi_slab_serve(shmemi_link(slab));
#else
  (void)slab;
  shmemi_word_store_relaxed(word, value, sizeof value);
#endif
}

/* Has the host say, once, what to raise. */
SHMEMI_INLINE void shmemi_tell_limit(shmemx_slab_t slab) {
  if (!shmemi_grows(slab) || shmemi_load_relaxed(&shmemi_growth(slab)->has_told_limit)) return;
  shmemi_store_relaxed(&shmemi_growth(slab)->has_told_limit, 1);
  shmemi_link_send(slab, &shmemi_link(slab)->is_at_limit, 1);
}

SHMEMI_INLINE bool shmemi_can_grow(shmemx_slab_t slab) {
  return shmemi_grows(slab) && shmemi_load_relaxed(&shmemi_growth(slab)->present) < slab.pages;
}

/* Whether a slab that is far from its limit has few vacant pages, which makes searches long. */
SHMEMI_INLINE bool shmemi_is_tight(shmemx_slab_t slab) {
  if (!shmemi_grows(slab)) return false;
  uint32_t present = (uint32_t)shmemi_load_relaxed(&shmemi_growth(slab)->present);
  return present < slab.pages / 2 &&
         (uint32_t)shmemi_load_relaxed(shmemi_pages_in_use(slab)) > present - present / 16;
}

SHMEMI_INLINE uint64_t shmemi_pages_of_leaf(shmemx_slab_t slab, uint32_t leaf) {
  return shmemi_low_bits(slab.pages - leaf * 64);
}

/* Adopts these leaves, which share a word of the summaries. */
SHMEMI_INLINE void shmemi_adopt_leaves(shmemx_slab_t slab, uint32_t base, uint64_t leaves) {
  SHMEMI_ASSERT(!(shmemi_load_relaxed(shmemi_record(slab, SHMEMI_PRESENT, base / 64)) & leaves));
  SHMEMI_NO_UNROLL
  for (uint64_t rest = leaves; rest; rest &= rest - 1) {
    uint32_t leaf = base + shmemi_lowest_bit(rest);
    shmemi_zero_words(shmemi_set_leaf(slab, 0, leaf), shmemi_set_count(slab));
    if (shmemi_is_checked(slab))
      shmemi_zero_words(shmemi_leaf_maps(slab, leaf),
                        SHMEMI_MAPS << (shmemi_no_hoist(slab.page_shift) - SHMEMI_SLOT_SHIFT));
  }
  shmemi_max_relaxed(slab, &shmemi_growth(slab)->top,
                     shmemi_min32((base + shmemi_highest_bit(leaves) + 1) * 64, slab.pages));
  shmemi_set_bits_relaxed(slab, shmemi_record(slab, SHMEMI_PRESENT, base / 64), leaves);
  shmemi_fence_release();
  SHMEMI_NO_UNROLL
  for (uint64_t rest = leaves; rest; rest &= rest - 1) {
    uint32_t leaf = base + shmemi_lowest_bit(rest);
    shmemi_set_bits_relaxed(slab, shmemi_record(slab, SHMEMI_VACANT, leaf),
                            shmemi_pages_of_leaf(slab, leaf));
    shmemi_add_relaxed(&shmemi_growth(slab)->present, shmemi_min32(slab.pages - leaf * 64, 64));
  }
  shmemi_flip_bits_relaxed(slab, shmemi_record(slab, SHMEMI_ANY_VACANT, base / 64), leaves);
}

/* Adopts all that the host has mapped, and returns whether there was any. */
SHMEMI_INLINE bool shmemi_adopt(shmemx_slab_t slab) {
  bool has_any = false;
  uint32_t end = (uint32_t)shmemi_link_load(&shmemi_link(slab)->mapped_end);
  SHMEMI_NO_UNROLL
  for (uint32_t base = 0; base < end; base += 64) {
    uint64_t leaves = ~shmemi_load_relaxed(shmemi_record(slab, SHMEMI_PRESENT, base / 64));
    if (leaves) leaves &= shmemi_link_load(&shmemi_link(slab)->mapped[base / 64]);
    if (!leaves) continue;
    if (!has_any)
      shmemi_store_relaxed(shmemi_rover(slab), (uint64_t)(base + shmemi_lowest_bit(leaves)) * 64);
    has_any = true;
    shmemi_adopt_leaves(slab, base, leaves);
  }
  return has_any;
}

/* The first run, from `from` on, of pages that are vacant or have no memory. Or none. */
SHMEMI_INLINE uint32_t shmemi_find_room_to_grow(shmemx_slab_t slab, shmemi_run_t run,
                                                uint32_t from) {
  uint32_t open = from & ~63U;
  SHMEMI_NO_UNROLL
  while (from < slab.pages) { /* from rises by a leaf or more */
    uint32_t leaf = from / 64;
    uint64_t absent =
        ~shmemi_load_relaxed(shmemi_record(slab, SHMEMI_PRESENT, leaf / 64)) >> leaf % 64;
    uint64_t later =
        absent |
        shmemi_load_relaxed(shmemi_record(slab, SHMEMI_ANY_VACANT, leaf / 64)) >> leaf % 64;
    if (!(later & 1)) {
      open = from = (later ? leaf + shmemi_lowest_bit(later) : (leaf | 63) + 1) * 64;
      continue;
    }
    uint64_t bits = absent & 1 ? shmemi_pages_of_leaf(slab, leaf)
                               : shmemi_load_relaxed(shmemi_record(slab, SHMEMI_VACANT, leaf));
    uint32_t first = shmemi_run_step(run, bits & ~shmemi_low_bits(from % 64), from & ~63U, &open);
    if (first != SHMEMI_NONE) return first;
    from = (from | 63) + 1;
  }
  return SHMEMI_NONE;
}

SHMEMI_INLINE bool shmemi_leaves_are_present(shmemx_slab_t slab, uint32_t first, uint32_t end) {
  SHMEMI_NO_UNROLL
  for (; first < end; first = (first | 63) + 1)
    if (shmemi_run_bits(first, end) &
        ~shmemi_load_relaxed(shmemi_record(slab, SHMEMI_PRESENT, first / 64)))
      return false;
  return true;
}

/* Asks for memory under these leaves. It waits while the host shows signs of work, and gives up
 * after some seconds without one. While that request stays open, no other is made or awaited. */
SHMEMI_INLINE void shmemi_request_leaves(shmemx_slab_t slab, uint32_t first, uint32_t end) {
  enum { SERIAL_SHIFT = 2 * SHMEMI_REQUEST_LEAF_BITS, NAPS = 16 };
  shmemi_slab_link_t *link = shmemi_link(slab);
  uint32_t serial = (uint32_t)(shmemi_link_load(&link->request) >> SERIAL_SHIFT);
  if ((uint32_t)shmemi_link_load(&link->reply) != serial) return;
  shmemi_link_send(
      slab, &link->request,
      (uint64_t)(serial + 1) << SERIAL_SHIFT | (uint64_t)first << SHMEMI_REQUEST_LEAF_BITS | end);
  uint32_t mappings = SHMEMI_NONE;
  SHMEMI_NO_UNROLL
  for (uint32_t polls = 0; (uint32_t)shmemi_link_load(&link->reply) == serial; polls--) {
    if (!polls) { /* a slab has only so many leaves to map */
      uint32_t before = mappings;
      mappings = (uint32_t)shmemi_link_load(&link->mappings);
      polls = (uint32_t)shmemi_link_load(&link->patience);
      if (mappings == before || !polls) return;
    }
    shmemi_nap(NAPS);
  }
}

typedef enum { SHMEMI_WAITING, SHMEMI_GROWN, SHMEMI_HAS_ROOM, SHMEMI_REFUSED } shmemi_growth_t;

/* What the thread with the turn does. */
SHMEMI_ALWAYS_INLINE shmemi_growth_t shmemi_grow(shmemx_slab_t slab, shmemi_run_t run,
                                                 uint32_t from) {
  SHMEMI_NO_UNROLL
  for (bool has_asked = false; !shmemi_adopt(slab); has_asked = true) {
    if (has_asked) return SHMEMI_REFUSED;
    uint32_t first = shmemi_find_room_to_grow(slab, run, from);
    if (first == SHMEMI_NONE) {
      shmemi_tell_limit(slab);
      return SHMEMI_REFUSED;
    }
    uint32_t end = (first + run.count + 63) / 64;
    if (shmemi_leaves_are_present(slab, first / 64, end)) return SHMEMI_HAS_ROOM;
    shmemi_request_leaves(slab, first / 64, end);
  }
  return SHMEMI_GROWN;
}

/* One step towards such a run. *turn is none at first, and the caller keeps it while it is told to
 * wait. The wait ends with the turn that it met, which waits for the host alone. */
SHMEMI_ALWAYS_INLINE shmemi_growth_t shmemi_growth_step(shmemx_slab_t slab, shmemi_run_t run,
                                                        uint32_t from, uint32_t *turn) {
  enum {
    IDLE_TURNS = (1 << SHMEMI_IDLE_TURN_BITS) - 1,
    TURNS = (1 << SHMEMI_TURN_BITS) - 1,
    NAPS = 32
  };
  uint64_t *word = &shmemi_head_no_hoist(slab)->growth_turn.value;
  uint64_t seen = shmemi_load_relaxed(word);
  uint32_t now = (uint32_t)(seen >> 32);
  uint32_t refused = (uint32_t)seen & ~SHMEMI_TURN_TAKEN;
  if (*turn != SHMEMI_NONE && *turn != now) {
    if ((*turn ^ now) > IDLE_TURNS) return SHMEMI_GROWN;
    return refused && refused <= run.count && !from ? SHMEMI_REFUSED : SHMEMI_HAS_ROOM;
  }
  *turn = now;
  if (seen & SHMEMI_TURN_TAKEN || !shmemi_cas_relaxed(word, seen, seen | SHMEMI_TURN_TAKEN)) {
    shmemi_nap(NAPS);
    return SHMEMI_WAITING;
  }
  shmemi_growth_t outcome = shmemi_grow(slab, run, from);
  SHMEMI_ASSERT(shmemi_load_relaxed(word) == (seen | SHMEMI_TURN_TAKEN));
  now = outcome == SHMEMI_GROWN ? ((*turn | IDLE_TURNS) + 1) & TURNS
                                : (*turn & ~(uint32_t)IDLE_TURNS) | ((*turn + 1) & IDLE_TURNS);
  /* A refusal says nothing about other runs if this one had to lie in a certain place. */
  refused = outcome == SHMEMI_REFUSED && !from && run.alignment == 1 ? run.count : 0;
  shmemi_fence_release();
  shmemi_store_relaxed(&shmemi_head_no_hoist(slab)->growth_turn.value,
                       (uint64_t)now << 32 | refused);
  return outcome;
}

#endif
