/* Collectives in kernels. A small one travels in packets. Any other has three steps: a barrier, in
 * which the PEs may also agree on a plan; the work, on each other's buffers in place; and a second
 * barrier. The steps are functions of their own, since a stream has a whole grid do the work. */
#ifndef SHMEMI_COMM_COLLECTIVES_H
#define SHMEMI_COMM_COLLECTIVES_H

#include "../../shmemx.h"
#include "packets.h"
#include "reduce.h"

/* Each PE starts with itself, so that not all use one PE at once. */
SHMEMI_ALWAYS_INLINE int shmemi_rank_at(shmemi_team_t team, int step) {
  return team.rank + step - (team.rank + step < team.members.size ? 0 : team.members.size);
}

/* The work of an fcollect or an alltoall. */
SHMEMI_ALWAYS_INLINE void shmemi_gather_work(shmemi_call_t call, shmemi_workers_t workers,
                                             shmemi_collective_t asked) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  if (asked.kind == SHMEMI_ALLTOALL) asked.source += (size_t)team.rank * asked.size;
  SHMEMI_NO_UNROLL
  for (int step = 0; step < team.members.size; step++) {
    int rank = shmemi_rank_at(team, step);
    shmemi_copy_share(call, workers, false, asked.source, asked.dest + (size_t)rank * asked.size,
                      asked.size, shmemi_member(team.members, rank));
  }
}

SHMEMI_GPU_INLINE int shmemi_gather(shmemi_call_t call, shmemi_collective_t asked) {
  if (asked.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  if (shmemi_move_in_packets(call, asked)) return SHMEMX_SUCCESS;
  shmemi_sync(call, asked.team);
  shmemi_gather_work(call, shmemi_workers_of(call.scope), asked);
  shmemi_sync(call, asked.team);
  return SHMEMX_SUCCESS;
}

/* The plan is whether the root must put its data: a PE that passes no source cannot get it. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_broadcast_begin(shmemi_call_t call,
                                                     shmemi_collective_t asked) {
  uint64_t plan = 0;
  if (shmemi_scope_leads(call.scope))
    plan = shmemi_exchange(call, shmemi_team_of(call, asked.team), !asked.source);
  return shmemi_scope_share(call.scope, plan) & 1;
}

SHMEMI_ALWAYS_INLINE void shmemi_broadcast_work(shmemi_call_t call, shmemi_workers_t workers,
                                                shmemi_collective_t asked, bool root_puts) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  SHMEMI_NO_UNROLL
  for (int rank = 0; rank < team.members.size; rank++)
    if ((root_puts ? team.rank : rank) == asked.root &&
        (rank != team.rank || asked.dest != asked.source))
      shmemi_copy_share(call, workers, root_puts, root_puts ? asked.dest : asked.source,
                        root_puts ? asked.source : asked.dest, asked.size,
                        shmemi_member(team.members, rank));
}

SHMEMI_GPU_INLINE int shmemi_broadcast(shmemi_call_t call, shmemi_collective_t asked) {
  if (asked.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  if ((unsigned)asked.root >= (unsigned)shmemi_team_of(call, asked.team).members.size)
    shmemi_fault(call.routine, "the root is no PE of the team");
  if (shmemi_move_in_packets(call, asked)) return SHMEMX_SUCCESS;
  bool root_puts = shmemi_broadcast_begin(call, asked);
  shmemi_broadcast_work(call, shmemi_workers_of(call.scope), asked, root_puts);
  return shmemi_meet(call, asked.team, root_puts);
}

/* The work of a reduction, a reduce-scatter or a scan. */
SHMEMI_ALWAYS_INLINE void shmemi_reduce_work(shmemi_call_t call, shmemi_workers_t workers,
                                             shmemi_collective_t asked) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  shmemi_reduce_share(call, workers,
                      shmemi_share_of(shmemi_reduction_of(asked, team.members), team.rank));
}

SHMEMI_ALWAYS_INLINE void shmemi_reduce_in_steps(shmemi_call_t call, shmemi_collective_t asked) {
  shmemi_sync(call, asked.team);
  shmemi_reduce_work(call, shmemi_workers_of(call.scope), asked);
  shmemi_sync(call, asked.team);
}

SHMEMI_GPU_INLINE int shmemi_reduce(shmemi_call_t call, shmemi_collective_t asked) {
  if (asked.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  if (!shmemi_reduce_in_packets(call, asked)) shmemi_reduce_in_steps(call, asked);
  return SHMEMX_SUCCESS;
}

/* A fourth step, where shmemi_needs_shift says so. */
SHMEMI_ALWAYS_INLINE void shmemi_shift_to_front(shmemi_call_t call, shmemi_workers_t workers,
                                                shmemi_collective_t asked) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  if (team.rank)
    shmemi_copy_share(call, workers, false, asked.source + (size_t)team.rank * asked.size,
                      asked.dest, asked.size, shmemi_own_pe(team));
}

SHMEMI_GPU_INLINE int shmemi_reduce_scatter(shmemi_call_t call, shmemi_collective_t asked) {
  if (asked.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  if (shmemi_reduce_in_packets(call, asked)) return SHMEMX_SUCCESS;
  shmemi_reduce_in_steps(call, asked);
  if (shmemi_needs_shift(asked)) shmemi_shift_to_front(call, shmemi_workers_of(call.scope), asked);
  shmemi_scope_sync(call.scope);
  return SHMEMX_SUCCESS;
}

#endif
