/* Alltoallv in kernels, in the three steps that collectives.h describes. Until the last step,
 * received[i] holds where the piece of rank i ends in dest, for that rank to read. */
#ifndef SHMEMI_COLLECTIVES_ALLTOALLV_H
#define SHMEMI_COLLECTIVES_ALLTOALLV_H

#include "collectives.h"

#ifdef SHMEMI_IN_KERNEL
SHMEMI_ALWAYS_INLINE size_t shmemi_get_size(const size_t *word, int pe) {
  return shmemi_word_load_relaxed(shmemi_mapped(word, sizeof *word, pe), sizeof *word);
}

typedef enum {
  SHMEMI_SENDS,
  SHMEMI_OVERFLOWS,
  SHMEMI_SENDS_IN_PLACE,
  SHMEMI_DESTS_DIFFER
} shmemi_alltoallv_plan_t;

/* One thread calls this. In place, each pair of PEs must have as much for each other. */
SHMEMI_ALWAYS_INLINE shmemi_alltoallv_plan_t shmemi_alltoallv_plan(shmemi_call_t call,
                                                                   shmemi_collective_t args) {
  const uint64_t overflow = SHMEMI_DIFFERS - 1; /* above every digest */
  shmemi_team_t team = shmemi_team_of(call, args.team);
  size_t row = (size_t)team.members.size * sizeof *args.sizes;
  size_t end = 0;
  size_t given = 0;
  bool overflows = false;
  bool is_even = true;
  shmemi_refuse_overlap(call, shmemi_overlap(args.received, row, args.sizes, row));
  SHMEMI_NO_UNROLL
  for (int rank = 0; rank < team.members.size; rank++) {
    size_t size = shmemi_get_size(args.sizes + team.rank, shmemi_member(team.members, rank));
    size_t own = shmemi_word_load_relaxed(args.sizes + rank, sizeof(size_t));
    overflows |= size > args.size - end;
    is_even &= size == own;
    end += size;
    given += own;
    shmemi_word_store_relaxed(args.received + rank, end, sizeof end);
  }
  bool swaps = end && is_even && args.dest == args.source;
  size_t written = overflows ? 0 : end;
  shmemi_refuse_overlap(call, (!swaps && shmemi_overlap(args.dest, written, args.source, given)) ||
                                  shmemi_overlap(args.dest, written, args.sizes, row) ||
                                  shmemi_overlap(args.dest, written, args.received, row) ||
                                  shmemi_overlap(args.source, given, args.received, row));
  /* A PE that neither gives nor takes may pass any dest. */
  uint64_t own = overflows      ? overflow
                 : end || given ? shmemi_digest_add(swaps, shmemi_buffer_name(call, args.dest))
                                : 0;
  uint64_t highest = 0;
  SHMEMI_NO_UNROLL
  for (bool is_second = false;; is_second = true) {
    uint64_t found = shmemi_exchange(call, team, is_second ? own && own != highest : own);
    if (is_second && found) return SHMEMI_DESTS_DIFFER;
    highest = found % SHMEMI_DIFFERS;
    if (highest == overflow) return SHMEMI_OVERFLOWS;
    if (!(found & SHMEMI_DIFFERS)) break;
  }
  return swaps ? SHMEMI_SENDS_IN_PLACE : SHMEMI_SENDS;
}

SHMEMI_ALWAYS_INLINE void shmemi_alltoallv_work(shmemi_call_t call, shmemi_workers_t workers,
                                                shmemi_collective_t args,
                                                shmemi_alltoallv_plan_t plan) {
  if (plan == SHMEMI_OVERFLOWS) return;
  shmemi_team_t team = shmemi_team_of(call, args.team);
  size_t size = 0;
  SHMEMI_NO_UNROLL
  for (int rank = 0; rank < team.members.size; rank++, args.source += size) {
    int pe = shmemi_member(team.members, rank);
    size = shmemi_word_load_relaxed(args.sizes + rank, sizeof(size_t));
    if (!size) continue;
    size_t end = shmemi_get_size(args.received + team.rank, pe);
    char *remote = args.dest + (end - size);
    if (plan == SHMEMI_SENDS)
      shmemi_copy_share(call, workers, true, remote, args.source, size, pe);
    else
      shmemi_swap_share(call, workers, remote, (char *)args.source, size, pe, shmemi_own_pe(team));
  }
}

/* After the last barrier. */
SHMEMI_ALWAYS_INLINE void shmemi_alltoallv_report(shmemi_call_t call, shmemi_collective_t args,
                                                  bool overflows) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  size_t start = 0;
  SHMEMI_NO_UNROLL
  for (int rank = 0; shmemi_scope_rank(call.scope) == 0 && rank < team.members.size; rank++) {
    size_t end = shmemi_word_load_relaxed(args.received + rank, sizeof(size_t));
    shmemi_word_store_relaxed(args.received + rank, overflows ? SIZE_MAX : end - start, sizeof end);
    start = end;
  }
  shmemi_scope_sync(call.scope);
}

SHMEMI_ALWAYS_INLINE bool shmemi_try_alltoallv(shmemi_call_t call, shmemi_collective_t args,
                                               int *status) {
  size_t row = (size_t)shmemi_team_of(call, args.team).members.size * sizeof *args.sizes;
  if (!shmemi_all_share(call, args.kind, args.team, 1,
                        shmemi_offer_t{(const char *)args.sizes, (const char *)args.received, row}))
    return false;
  shmemi_alltoallv_plan_t plan = (shmemi_alltoallv_plan_t)shmemi_scope_share(
      call.scope, shmemi_scope_rank(call.scope) ? SHMEMI_SENDS : shmemi_alltoallv_plan(call, args));
  if (plan == SHMEMI_DESTS_DIFFER) return false;
  shmemi_alltoallv_work(call, shmemi_workers_of(call.scope), args, plan);
  shmemi_end_sharing(call, args.team);
  shmemi_alltoallv_report(call, args, plan == SHMEMI_OVERFLOWS);
  if (plan == SHMEMI_OVERFLOWS) *status = SHMEMX_ERR_NO_MEMORY;
  return true;
}
#endif

SHMEMI_GPU_INLINE int shmemi_alltoallv(shmemi_call_t call, shmemi_collective_t args) {
  SHMEMI_TRY_OR_LEAVE_TO_HOST(call, args, shmemi_try_alltoallv(call, args, &status));
}

#endif
