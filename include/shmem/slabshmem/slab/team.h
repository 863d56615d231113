/* Team allocation. Each PE takes the first span that is free in its own slab, and one barrier shows
 * whether all took the same. If not, those that are behind give theirs back and look on from the
 * furthest. All but `single` search from the slab's end, away from private blocks, so the
 * first try is usually the last. A position counts pages or units in the direction of the search.
 *
 * In a growing slab the search begins at a page that the PEs have agreed on, and move up when there
 * is no room below it. */
#ifndef SHMEMI_SLAB_TEAM_H
#define SHMEMI_SLAB_TEAM_H

#include "../comm/teams.h"
#include "slab.h"

#define SHMEMI_NO_POSITION (((uint64_t)1 << 40) - 1)

typedef struct {
  uint64_t position;
  char *block; /* or NULL */
} shmemi_claim_t;

SHMEMI_INLINE uint64_t shmemi_mirror(uint64_t bits) {
#ifdef SHMEMI_ON_CPU
  bits = __builtin_bswap64(bits);
  bits = (bits & 0x0f0f0f0f0f0f0f0fU) << 4 | (bits >> 4 & 0x0f0f0f0f0f0f0f0fU);
  bits = (bits & 0x3333333333333333U) << 2 | (bits >> 2 & 0x3333333333333333U);
  return (bits & 0x5555555555555555U) << 1 | (bits >> 1 & 0x5555555555555555U);
#else
  return __brevll(bits);
#endif
}

/* Positions count back from the end of the last word of pages. */
SHMEMI_INLINE uint32_t shmemi_find_from_end(shmemx_slab_t slab, uint32_t count, uint32_t from) {
  uint32_t words = shmemi_leaves(slab);
  shmemi_run_t run = {count, 1, 0};
  uint32_t open = from & ~63U;
  for (uint32_t word = from / 64; word < words;) {
    /* The two loads overlap. The second tells how many empty words to pass over. */
    uint32_t leaf = words - 1 - word;
    uint64_t bits = shmemi_mirror(shmemi_load_relaxed(shmemi_record(slab, SHMEMI_VACANT, leaf)));
    uint64_t lower = shmemi_load_relaxed(shmemi_record(slab, SHMEMI_ANY_VACANT, leaf / 64)) &
                     shmemi_low_bits(leaf % 64);
    uint32_t found = shmemi_run_step(
        run, word == from / 64 ? bits & ~shmemi_low_bits(from % 64) : bits, word * 64, &open);
    if (found != SHMEMI_NONE) return found;
    uint32_t step = lower ? leaf % 64 - shmemi_highest_bit(lower) : leaf % 64 + 1;
    word += step;
    if (step > 1) open = word * 64;
  }
  return SHMEMI_NONE;
}

SHMEMI_ALWAYS_INLINE shmemi_claim_t shmemi_bins_claim(shmemx_slab_t slab, uint64_t size,
                                                      uint64_t from) {
  uint32_t count = shmemi_pages_for(slab, size);
  shmemi_claim_t claim = {SHMEMI_NO_POSITION, NULL};
  shmemi_search_t search = {0, 0, 0, 0};
  shmemi_release_kept_bins(slab, &search);
  while (!claim.block && !shmemi_is_spent(search)) { /* each round is charged */
    uint32_t position = shmemi_find_from_end(slab, count, (uint32_t)from);
    uint32_t first = shmemi_leaves(slab) * 64 - position - count;
    if (position == SHMEMI_NONE) shmemi_search_again(slab, &search, 0);
    shmemi_spend(&search, SHMEMI_COST_OF_RACE);
    if (position == SHMEMI_NONE || !shmemi_pages_claim(slab, first, count)) continue;
    shmemi_add_relaxed(shmemi_pages_in_use(slab), count);
    shmemi_span_open(slab, first, count);
    claim.position = position;
    claim.block = shmemi_page_address(slab, first);
  }
  return claim;
}

SHMEMI_ALWAYS_INLINE shmemi_claim_t shmemi_mspace_claim(shmemx_slab_t slab, uint64_t size,
                                                        uint64_t from) {
  shmemi_slab_mspace_t *heap = shmemi_slab_mspace(slab);
  uint64_t units = shmemi_units_for(size);
  uint64_t total = shmemi_slab_size(slab) >> SHMEMI_SLOT_SHIFT;
  shmemi_claim_t claim = {SHMEMI_NO_POSITION, NULL};
  shmemi_lock(&shmemi_slab_head(slab)->lock, 1);
  for (uint32_t id = SHMEMI_MSPACE_TOP; id && shmemi_mspace_has_records(heap);
       id = heap->space.chunks[id].below) {
    const shmemi_chunk_t *chunk = &heap->space.chunks[id];
    uint64_t end = shmemi_min(chunk->start + chunk->size, total - from);
    if (chunk->state == SHMEMI_CHUNK_USED || end < chunk->start + units) continue;
    shmemi_mspace_take(&heap->space, id, end - units, units);
    shmemi_mspace_count(heap, units, 0);
    claim.position = total - end;
    claim.block = slab.base + ((end - units) << SHMEMI_SLOT_SHIFT);
    break;
  }
  shmemi_unlock(&shmemi_slab_head(slab)->lock, 1);
  return claim;
}

SHMEMI_ALWAYS_INLINE shmemi_claim_t shmemi_claim(shmemx_slab_t slab, uint64_t size, uint64_t from) {
  shmemi_claim_t claim = {SHMEMI_NO_POSITION, NULL};
  if (!size) return claim;
  if (shmemi_has_bins(slab)) return shmemi_bins_claim(slab, size, from);
  if (slab.strategy == SHMEMI_SLAB_DLMALLOC) return shmemi_mspace_claim(slab, size, from);
  uint64_t start = shmemi_bump_aligned(slab, shmemi_units_for(size) << SHMEMI_SLOT_SHIFT, 1,
                                       from << SHMEMI_SLOT_SHIFT);
  claim.block = shmemi_single_block(slab, start);
  if (claim.block) claim.position = start >> SHMEMI_SLOT_SHIFT;
  return claim;
}

SHMEMI_ALWAYS_INLINE void shmemi_unclaim(shmemx_slab_t slab, shmemi_claim_t claim, uint64_t size) {
  shmemi_slab_free_one(slab, claim.block);
  if (claim.block && slab.strategy == SHMEMI_SLAB_SINGLE)
    shmemi_unbump(slab, claim.position << SHMEMI_SLOT_SHIFT,
                  shmemi_units_for(size) << SHMEMI_SLOT_SHIFT);
}

SHMEMI_INLINE shmem_team_t shmemi_slab_team(shmemx_slab_t slab) {
  return (shmem_team_t)(uintptr_t)shmemi_no_hoist(slab.team);
}

/* Where a search begins. */
SHMEMI_INLINE uint64_t shmemi_first_position(shmemx_slab_t slab) {
  if (!shmemi_grows(slab)) return 0;
  return (uint64_t)shmemi_leaves(slab) * 64 - shmemi_load_relaxed(&shmemi_growth(slab)->team_end);
}

SHMEMI_ALWAYS_INLINE uint64_t shmemi_slab_exchange(shmemi_call_t call, shmemx_slab_t slab,
                                                   uint64_t value) {
  shmem_team_t team = shmemi_slab_team(slab);
  SHMEMI_AS_ONLY_CALLER(shmemi_alone(call), team,
                        value = shmemi_exchange(call, shmemi_team_of(call, team), value));
  return value;
}

/* Moves the start of a growing slab's searches up: the first time to the highest top of any PE, and
 * then beyond it. Returns whether all PEs have memory for count pages below it. */
SHMEMI_ALWAYS_INLINE bool shmemi_team_grow(shmemi_call_t call, shmemx_slab_t slab, uint32_t count,
                                           bool is_first) {
  uint64_t *team_end = &shmemi_growth(slab)->team_end;
  uint32_t end = is_first ? 0 : (uint32_t)shmemi_load_relaxed(team_end);
  if (end == slab.pages) {
    shmemi_tell_limit(slab);
    return false;
  }
  uint64_t value = shmemi_max32(end, shmemi_top(slab));
  SHMEMI_NO_UNROLL
  for (bool has_asked = false;; has_asked = true) {
    value = shmemi_slab_exchange(call, slab, value) & ~SHMEMI_DIFFERS;
    if (has_asked) return !value;
    end = shmemi_min32(shmemi_max32((uint32_t)value + (is_first ? 0 : count), count), slab.pages);
    shmemi_store_relaxed(team_end, end);

    /* Other threads' turns may have been for other pages, so it goes on until it has had its own.
     */
    shmemi_run_t run = {count, 1, 0};
    shmemi_growth_t outcome = SHMEMI_GROWN;
    uint32_t turn = SHMEMI_NONE;
    SHMEMI_NO_UNROLL
    for (shmemi_search_t search = {0, 0, 0, 0};
         outcome != SHMEMI_REFUSED && !shmemi_is_spent(search) &&
         !shmemi_leaves_are_present(slab, (end - count) / 64, (end + 63) / 64);) {
      outcome = shmemi_growth_step(slab, run, end - count, &turn);
      if (outcome != SHMEMI_WAITING) turn = SHMEMI_NONE;
      if (outcome == SHMEMI_HAS_ROOM) shmemi_spend(&search, SHMEMI_COST_OF_PASS);
    }
    value = outcome == SHMEMI_REFUSED && !is_first;
  }
}

/* The first barrier compares a digest of size and position, since one word cannot hold both. If
 * they differ, the second compares sizes, and the rest compare positions. Each of those raises
 * `from`, and each fresh start raises the slab's team_end, so the rounds end. */
SHMEMI_ALWAYS_INLINE void *shmemi_team_allocate(shmemi_call_t call, shmemx_slab_t slab,
                                                uint64_t size) {
  enum { DIGESTS, SIZES, POSITIONS };
  slab.has_lanes = false;
  shmemi_claim_t claim = {SHMEMI_NO_POSITION, NULL};
  shmemi_slab_admit(slab, size);
  uint64_t from = shmemi_first_position(slab);
  bool has_grown = false;
  for (int round = DIGESTS;; round++) {
    /* Nearly all calls take one round, so nothing is worked out ahead and kept in registers. */
    size = shmemi_no_hoist64(size);
    slab.pages = shmemi_no_hoist(slab.pages);
    if (round == DIGESTS || (round > POSITIONS && !claim.block)) {
      claim = shmemi_claim(slab, shmemi_slab_need(slab, size), from);
      shmemi_slab_hand_out(slab, claim.block, size); /* before other PEs may write to it */
    }
    uint64_t value = round == SIZES ? shmemi_min(size, SHMEMI_DIFFERS - 1) : claim.position;
    if (round == DIGESTS) value = (size * 0x9e3779b97f4a7c15U + value) * 0xbf58476d1ce4e5b9U >> 18;
    uint64_t outcome = shmemi_slab_exchange(call, slab, value);
    bool differs = (outcome & SHMEMI_DIFFERS) != 0;
    if (round != SIZES && !differs && claim.block) return claim.block;

    if (round >= POSITIONS) from = outcome & ~SHMEMI_DIFFERS;
    bool has_failed = round == SIZES ? differs : !differs || from == SHMEMI_NO_POSITION;
    if (has_failed || claim.position < from) {
      shmemi_unclaim(slab, claim, shmemi_slab_need(slab, size));
      claim.block = NULL;
    }
    if (!has_failed) continue;
    uint64_t need = shmemi_slab_need(slab, size);
    if (round == SIZES || !need || !shmemi_grows(slab) ||
        !shmemi_team_grow(call, slab, shmemi_pages_for(slab, need), !has_grown))
      return NULL;
    has_grown = true;
    from = shmemi_first_position(slab);
    round = DIGESTS - 1;
  }
}

SHMEMI_ALWAYS_INLINE void shmemi_team_give_back(shmemi_call_t call, shmemx_slab_t slab,
                                                void *block) {
  shmemi_slab_check(slab);
  shmemi_complete_requests(call);
  if (shmemi_slab_exchange(call, slab, shmemi_block_offset(slab, block)) & SHMEMI_DIFFERS)
    shmemi_fault(call.routine, "the PEs pass different blocks, or are in different calls");
  shmemi_slab_free_one(slab, block);
}

#endif
