/* Alltoallv in kernels, in the three steps that collectives.h describes. Until the last step,
 * received[i] holds where the piece of rank i ends in dest, for that rank to read. */
#ifndef SHMEMI_COLLECTIVES_ALLTOALLV_H
#define SHMEMI_COLLECTIVES_ALLTOALLV_H

#include "collectives.h"

SHMEMI_GPU_INLINE size_t shmemi_get_size(shmemi_call_t call, const size_t *word, int pe) {
  return shmemi_get_word(call, word, sizeof *word, pe);
}

SHMEMI_GPU_INLINE void shmemi_put_size(shmemi_call_t call, size_t *word, size_t size, int pe) {
  shmemi_put_word(call, word, size, sizeof *word, pe);
}

typedef enum { SHMEMI_SENDS, SHMEMI_OVERFLOWS, SHMEMI_SENDS_IN_PLACE } shmemi_alltoallv_plan_t;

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
    size_t size = shmemi_get_size(call, args.sizes + team.rank, shmemi_member(team.members, rank));
    size_t own = shmemi_get_size(call, args.sizes + rank, shmemi_own_pe(team));
    overflows |= size > args.size - end;
    is_even &= size == own;
    end += size;
    given += own;
    shmemi_put_size(call, args.received + rank, end, shmemi_own_pe(team));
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
  uint64_t highest = shmemi_exchange(call, team, own) % SHMEMI_DIFFERS;
  if (highest == overflow) return SHMEMI_OVERFLOWS;
  shmemi_require_agreement(call, !own || own == highest);
  return swaps ? SHMEMI_SENDS_IN_PLACE : SHMEMI_SENDS;
}

SHMEMI_ALWAYS_INLINE shmemi_alltoallv_plan_t shmemi_alltoallv_begin(shmemi_call_t call,
                                                                    shmemi_collective_t args) {
  shmemi_require_agreement(
      call, shmemi_all_pass(call, args.team, SHMEMI_ALLTOALLV, args.sizes, args.received));
  return (shmemi_alltoallv_plan_t)shmemi_scope_share(
      call.scope, shmemi_scope_rank(call.scope) ? SHMEMI_SENDS : shmemi_alltoallv_plan(call, args));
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
    size = shmemi_get_size(call, args.sizes + rank, shmemi_own_pe(team));
    /* Where a word costs a request, one worker asks for the piece's place and makes the copy. */
    shmemi_workers_t sharing = shmemi_mapped(args.received, sizeof size, pe)
                                   ? workers
                                   : shmemi_workers_of(SHMEMI_BY_THREAD);
    if (!size || workers.rank >= sharing.count) continue;
    size_t end = shmemi_get_size(call, args.received + team.rank, pe);
    char *remote = args.dest + (end - size);
    if (plan == SHMEMI_SENDS)
      shmemi_copy_share(call, sharing, true, remote, args.source, size, pe);
    else
      shmemi_swap_share(call, sharing, remote, (char *)args.source, size, pe, shmemi_own_pe(team));
  }
}

/* After the last barrier. */
SHMEMI_ALWAYS_INLINE void shmemi_alltoallv_report(shmemi_call_t call, shmemi_collective_t args,
                                                  bool overflows) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  size_t start = 0;
  SHMEMI_NO_UNROLL
  for (int rank = 0; shmemi_scope_rank(call.scope) == 0 && rank < team.members.size; rank++) {
    size_t end = shmemi_get_size(call, args.received + rank, shmemi_own_pe(team));
    shmemi_put_size(call, args.received + rank, overflows ? SIZE_MAX : end - start,
                    shmemi_own_pe(team));
    start = end;
  }
  shmemi_scope_sync(call.scope);
}

SHMEMI_GPU_INLINE int shmemi_alltoallv(shmemi_call_t call, shmemi_collective_t args) {
  if (args.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  shmemi_alltoallv_plan_t plan = shmemi_alltoallv_begin(call, args);
  bool overflows = plan == SHMEMI_OVERFLOWS;
  shmemi_alltoallv_work(call, shmemi_workers_of(call.scope), args, plan);
  shmemi_barrier(call, args.team, true);
  shmemi_alltoallv_report(call, args, overflows);
  return overflows ? SHMEMX_ERR_NO_MEMORY : SHMEMX_SUCCESS;
}

#endif
