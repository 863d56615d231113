/* Alltoallv in kernels, in the three steps that collectives.h describes. Until the last step,
 * received[i] holds where the piece of rank i ends in dest, for that rank to read. */
#ifndef SHMEMI_COMM_ALLTOALLV_H
#define SHMEMI_COMM_ALLTOALLV_H

#include "collectives.h"

SHMEMI_GPU_INLINE size_t shmemi_get_size(shmemi_call_t call, const size_t *word, int pe) {
  return shmemi_get_word(call, word, sizeof *word, pe);
}

SHMEMI_GPU_INLINE void shmemi_put_size(shmemi_call_t call, size_t *word, size_t size, int pe) {
  shmemi_put_word(call, word, size, sizeof *word, pe);
}

/* The plan is whether some PE would overflow. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_alltoallv_begin(shmemi_call_t call,
                                                     shmemi_collective_t asked) {
  uint64_t overflows = 0;
  shmemi_sync(call, asked.team);
  if (shmemi_scope_rank(call.scope) == 0) {
    shmemi_team_t team = shmemi_team_of(call, asked.team);
    size_t end = 0;
    SHMEMI_NO_UNROLL
    for (int rank = 0; rank < team.members.size; rank++) {
      size_t size =
          shmemi_get_size(call, asked.sizes + team.rank, shmemi_member(team.members, rank));
      overflows |= size > asked.size - end;
      end += size;
      shmemi_put_size(call, asked.received + rank, end, shmemi_own_pe(team));
    }
    overflows = shmemi_exchange(call, team, overflows);
  }
  return shmemi_scope_share(call.scope, overflows) & 1;
}

SHMEMI_ALWAYS_INLINE void shmemi_alltoallv_work(shmemi_call_t call, shmemi_workers_t workers,
                                                shmemi_collective_t asked) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  size_t size = 0;
  SHMEMI_NO_UNROLL
  for (int rank = 0; rank < team.members.size; rank++, asked.source += size) {
    int pe = shmemi_member(team.members, rank);
    size = shmemi_get_size(call, asked.sizes + rank, shmemi_own_pe(team));
    /* Where a word costs a request, one worker asks for the piece's place and makes the copy. */
    shmemi_workers_t sharing = shmemi_mapped(asked.received, sizeof size, pe)
                                   ? workers
                                   : shmemi_workers_of(SHMEMI_BY_THREAD);
    if (!size || workers.rank >= sharing.count) continue;
    size_t end = shmemi_get_size(call, asked.received + team.rank, pe);
    shmemi_copy_share(call, sharing, true, asked.dest + (end - size), asked.source, size, pe);
  }
}

/* After the last barrier. */
SHMEMI_ALWAYS_INLINE void shmemi_alltoallv_report(shmemi_call_t call, shmemi_collective_t asked,
                                                  bool overflows) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  size_t start = 0;
  SHMEMI_NO_UNROLL
  for (int rank = 0; shmemi_scope_rank(call.scope) == 0 && rank < team.members.size; rank++) {
    size_t end = shmemi_get_size(call, asked.received + rank, shmemi_own_pe(team));
    shmemi_put_size(call, asked.received + rank, overflows ? SIZE_MAX : end - start,
                    shmemi_own_pe(team));
    start = end;
  }
  shmemi_scope_sync(call.scope);
}

SHMEMI_GPU_INLINE int shmemi_alltoallv(shmemi_call_t call, shmemi_collective_t asked) {
  if (asked.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  bool overflows = shmemi_alltoallv_begin(call, asked);
  if (!overflows) shmemi_alltoallv_work(call, shmemi_workers_of(call.scope), asked);
  shmemi_meet(call, asked.team, true);
  shmemi_alltoallv_report(call, asked, overflows);
  return overflows ? SHMEMX_ERR_NO_MEMORY : SHMEMX_SUCCESS;
}

#endif
