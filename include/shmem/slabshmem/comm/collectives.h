/* Collectives in kernels. A small one travels in packets. Any other has three steps: a barrier, in
 * which the PEs compare their arguments and choose a plan; the work, on each other's buffers in
 * place; and a second barrier. The steps are functions of their own, since a stream has a whole
 * grid do the work. */
#ifndef SHMEMI_COMM_COLLECTIVES_H
#define SHMEMI_COMM_COLLECTIVES_H

#include "../../shmemx.h"
#include "packets.h"
#include "swap.h"

/* Each PE starts with itself, so that not all use one PE at once. */
SHMEMI_ALWAYS_INLINE int shmemi_rank_at(shmemi_team_t team, int step) {
  return team.rank + step - (team.rank + step < team.members.size ? 0 : team.members.size);
}

/* The plan of a broadcast, an fcollect or an alltoall. */
typedef enum {
  SHMEMI_GETS,  /* the sources lie alike on all PEs */
  SHMEMI_PUTS,  /* only the dests do */
  SHMEMI_SWAPS, /* an alltoall in place */
} shmemi_move_plan_t;

SHMEMI_ALWAYS_INLINE bool shmemi_move_overlaps(shmemi_collective_t asked, shmemi_team_t team) {
  size_t for_all = asked.size * (size_t)team.members.size;
  if (asked.kind == SHMEMI_FCOLLECT)
    return asked.source != asked.dest + (size_t)team.rank * asked.size &&
           shmemi_overlap(asked.dest, for_all, asked.source, asked.size);
  size_t size = asked.kind == SHMEMI_ALLTOALL ? for_all : team.rank == asked.root ? asked.size : 0;
  return asked.source != asked.dest && shmemi_overlap(asked.dest, size, asked.source, size);
}

/* The digests are of what gets, and of what puts, need all PEs to agree on. */
SHMEMI_ALWAYS_INLINE shmemi_move_plan_t shmemi_plan_moves(shmemi_call_t call,
                                                          shmemi_collective_t asked, bool swaps,
                                                          uint64_t for_gets, uint64_t for_puts) {
  SHMEMI_NO_UNROLL
  for (int plan = SHMEMI_GETS; plan <= SHMEMI_PUTS; plan++) {
    const char *buffer = !asked.size ? NULL : plan == SHMEMI_GETS ? asked.source : asked.dest;
    uint64_t digest = (plan == SHMEMI_GETS ? for_gets : for_puts) ^ swaps;
    if (shmemi_scope_share(call.scope, shmemi_all_pass(call, asked.team, digest, buffer, buffer)))
      return swaps ? SHMEMI_SWAPS : (shmemi_move_plan_t)plan;
  }
  shmemi_require_agreement(call, false);
  shmemi_scope_sync(call.scope);
  return SHMEMI_GETS;
}

SHMEMI_ALWAYS_INLINE shmemi_move_plan_t shmemi_move_begin(shmemi_call_t call,
                                                          shmemi_collective_t asked) {
  uint64_t digest = shmemi_call_digest(asked);
  bool swaps = asked.kind == SHMEMI_ALLTOALL && asked.size && asked.dest == asked.source;
  shmemi_refuse_overlap(call, shmemi_move_overlaps(asked, shmemi_team_of(call, asked.team)));
  return shmemi_plan_moves(call, asked, swaps, digest, digest);
}

SHMEMI_ALWAYS_INLINE void shmemi_move_pieces(shmemi_call_t call, shmemi_workers_t workers,
                                             shmemi_collective_t asked, bool puts) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  SHMEMI_NO_UNROLL
  for (int step = 0; step < team.members.size; step++) {
    int rank = shmemi_rank_at(team, step);
    int sender = puts ? team.rank : rank;
    int receiver = puts ? rank : team.rank;
    bool is_broadcast = asked.kind == SHMEMI_BROADCAST;
    const char *from =
        asked.source + (asked.kind == SHMEMI_ALLTOALL ? (size_t)receiver * asked.size : 0);
    const char *to = asked.dest + (is_broadcast ? 0 : (size_t)sender * asked.size);
    if ((!is_broadcast || sender == asked.root) && (step || to != from))
      shmemi_copy_share(call, workers, puts, puts ? to : from, puts ? from : to, asked.size,
                        shmemi_member(team.members, rank));
  }
}

SHMEMI_ALWAYS_INLINE void shmemi_swap_pieces(shmemi_call_t call, shmemi_workers_t workers,
                                             shmemi_collective_t asked) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  SHMEMI_NO_UNROLL
  for (int step = 1; step < team.members.size; step++) {
    int rank = shmemi_rank_at(team, step);
    shmemi_swap_share(call, workers, asked.dest + (size_t)team.rank * asked.size,
                      asked.dest + (size_t)rank * asked.size, asked.size,
                      shmemi_member(team.members, rank), shmemi_own_pe(team));
  }
}

SHMEMI_ALWAYS_INLINE void shmemi_move_work(shmemi_call_t call, shmemi_workers_t workers,
                                           shmemi_collective_t asked, shmemi_move_plan_t plan) {
  if (SHMEMI_LIKELY(plan == SHMEMI_GETS))
    shmemi_move_pieces(call, workers, asked, false);
  else if (asked.kind != SHMEMI_ALLTOALL || plan == SHMEMI_PUTS)
    shmemi_move_pieces(call, workers, asked, true);
  else
    shmemi_swap_pieces(call, workers, asked);
}

/* A broadcast, an fcollect or an alltoall. */
SHMEMI_GPU_INLINE int shmemi_move_collective(shmemi_call_t call, shmemi_collective_t asked) {
  if (asked.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  if (asked.kind == SHMEMI_BROADCAST &&
      (unsigned)asked.root >= (unsigned)shmemi_team_of(call, asked.team).members.size)
    shmemi_fault(call.routine, "the root is no PE of the team");
  if (SHMEMI_LIKELY(shmemi_try_packets(call, asked))) return SHMEMX_SUCCESS;
  shmemi_move_plan_t plan = shmemi_move_begin(call, asked);
  shmemi_move_work(call, shmemi_workers_of(call.scope), asked, plan);
  return shmemi_meet(call, asked.team, plan != SHMEMI_GETS);
}

/* Only a reduce-scatter leaves each PE to write its own dest. */
SHMEMI_ALWAYS_INLINE void shmemi_reduce_begin(shmemi_call_t call, shmemi_collective_t asked) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  bool scatters = asked.kind == SHMEMI_REDUCE_SCATTER;
  size_t given = scatters ? asked.size * (size_t)team.members.size : asked.size;
  const char *source = asked.size ? asked.source : NULL;
  shmemi_refuse_overlap(
      call, !shmemi_overlap_is_usual(shmemi_reduction_of(asked, team.members), given, team.rank));
  shmemi_require_agreement(call,
                           shmemi_all_pass(call, asked.team, shmemi_call_digest(asked), source,
                                           scatters || !source ? source : asked.dest));
}

/* The work of a reduction, a reduce-scatter or a scan. */
SHMEMI_ALWAYS_INLINE void shmemi_reduce_work(shmemi_call_t call, shmemi_workers_t workers,
                                             shmemi_collective_t asked) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  shmemi_reduce_share(call, workers,
                      shmemi_share_of(shmemi_reduction_of(asked, team.members), team.rank));
}

SHMEMI_ALWAYS_INLINE void shmemi_reduce_in_steps(shmemi_call_t call, shmemi_collective_t asked) {
  shmemi_reduce_begin(call, asked);
  shmemi_reduce_work(call, shmemi_workers_of(call.scope), asked);
  shmemi_sync(call, asked.team);
}

SHMEMI_GPU_INLINE int shmemi_reduce(shmemi_call_t call, shmemi_collective_t asked) {
  if (asked.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  if (!shmemi_try_packets(call, asked)) shmemi_reduce_in_steps(call, asked);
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
  if (shmemi_try_packets(call, asked)) return SHMEMX_SUCCESS;
  shmemi_reduce_in_steps(call, asked);
  if (shmemi_needs_shift(asked)) shmemi_shift_to_front(call, shmemi_workers_of(call.scope), asked);
  shmemi_scope_sync(call.scope);
  return SHMEMX_SUCCESS;
}

#endif
