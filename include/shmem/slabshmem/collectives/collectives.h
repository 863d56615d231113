/* Collectives in kernels. A small one travels in packets. Any other has three steps: a barrier, in
 * which the PEs compare their arguments and choose a plan; the work, on each other's buffers in
 * place; and a second barrier. */
#ifndef SHMEMI_COLLECTIVES_COLLECTIVES_H
#define SHMEMI_COLLECTIVES_COLLECTIVES_H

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

SHMEMI_ALWAYS_INLINE bool shmemi_move_overlaps(shmemi_collective_t args, shmemi_team_t team) {
  size_t for_all = args.size * (size_t)team.members.size;
  if (args.kind == SHMEMI_FCOLLECT)
    return args.source != args.dest + (size_t)team.rank * args.size &&
           shmemi_overlap(args.dest, for_all, args.source, args.size);
  size_t size = args.kind == SHMEMI_ALLTOALL ? for_all : team.rank == args.root ? args.size : 0;
  return args.source != args.dest && shmemi_overlap(args.dest, size, args.source, size);
}

/* The digests are of what gets, and of what puts, need all PEs to agree on. */
SHMEMI_ALWAYS_INLINE shmemi_move_plan_t shmemi_plan_moves(shmemi_call_t call,
                                                          shmemi_collective_t args, bool swaps,
                                                          uint64_t for_gets, uint64_t for_puts) {
  SHMEMI_NO_UNROLL
  for (int plan = SHMEMI_GETS; plan <= SHMEMI_PUTS; plan++) {
    const char *buffer = !args.size ? NULL : plan == SHMEMI_GETS ? args.source : args.dest;
    uint64_t digest = (plan == SHMEMI_GETS ? for_gets : for_puts) ^ swaps;
    if (shmemi_scope_share(call.scope, shmemi_all_pass(call, args.team, digest, buffer, buffer)))
      return swaps ? SHMEMI_SWAPS : (shmemi_move_plan_t)plan;
  }
  shmemi_require_agreement(call, false);
  shmemi_scope_sync(call.scope);
  return SHMEMI_GETS;
}

SHMEMI_ALWAYS_INLINE shmemi_move_plan_t shmemi_move_begin(shmemi_call_t call,
                                                          shmemi_collective_t args) {
  uint64_t digest = shmemi_call_digest(args);
  bool swaps = args.kind == SHMEMI_ALLTOALL && args.size && args.dest == args.source;
  shmemi_refuse_overlap(call, shmemi_move_overlaps(args, shmemi_team_of(call, args.team)));
  return shmemi_plan_moves(call, args, swaps, digest, digest);
}

SHMEMI_ALWAYS_INLINE void shmemi_move_pieces(shmemi_call_t call, shmemi_workers_t workers,
                                             shmemi_collective_t args, bool puts) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  SHMEMI_NO_UNROLL
  for (int step = 0; step < team.members.size; step++) {
    int rank = shmemi_rank_at(team, step);
    int sender = puts ? team.rank : rank;
    int receiver = puts ? rank : team.rank;
    bool is_broadcast = args.kind == SHMEMI_BROADCAST;
    const char *from =
        args.source + (args.kind == SHMEMI_ALLTOALL ? (size_t)receiver * args.size : 0);
    const char *to = args.dest + (is_broadcast ? 0 : (size_t)sender * args.size);
    if ((!is_broadcast || sender == args.root) && (step || to != from))
      shmemi_copy_share(call, workers, puts, puts ? to : from, puts ? from : to, args.size,
                        shmemi_member(team.members, rank));
  }
}

SHMEMI_ALWAYS_INLINE void shmemi_swap_pieces(shmemi_call_t call, shmemi_workers_t workers,
                                             shmemi_collective_t args) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  SHMEMI_NO_UNROLL
  for (int step = 1; step < team.members.size; step++) {
    int rank = shmemi_rank_at(team, step);
    shmemi_swap_share(call, workers, args.dest + (size_t)team.rank * args.size,
                      args.dest + (size_t)rank * args.size, args.size,
                      shmemi_member(team.members, rank), shmemi_own_pe(team));
  }
}

SHMEMI_ALWAYS_INLINE void shmemi_move_work(shmemi_call_t call, shmemi_workers_t workers,
                                           shmemi_collective_t args, shmemi_move_plan_t plan) {
  if (SHMEMI_LIKELY(plan == SHMEMI_GETS))
    shmemi_move_pieces(call, workers, args, false);
  else if (args.kind != SHMEMI_ALLTOALL || plan == SHMEMI_PUTS)
    shmemi_move_pieces(call, workers, args, true);
  else
    shmemi_swap_pieces(call, workers, args);
}

/* A broadcast, an fcollect or an alltoall. */
SHMEMI_GPU_INLINE int shmemi_move_collective(shmemi_call_t call, shmemi_collective_t args) {
  if (args.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  if (args.kind == SHMEMI_BROADCAST &&
      (unsigned)args.root >= (unsigned)shmemi_team_of(call, args.team).members.size)
    shmemi_fault(call.routine, "the root is no PE of the team");
  if (SHMEMI_LIKELY(shmemi_try_packets(call, args))) return SHMEMX_SUCCESS;
  shmemi_move_plan_t plan = shmemi_move_begin(call, args);
  shmemi_move_work(call, shmemi_workers_of(call.scope), args, plan);
  return shmemi_barrier(call, args.team, plan != SHMEMI_GETS);
}

/* Only a reduce-scatter leaves each PE to write its own dest. */
SHMEMI_ALWAYS_INLINE void shmemi_reduce_begin(shmemi_call_t call, shmemi_collective_t args) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  bool scatters = args.kind == SHMEMI_REDUCE_SCATTER;
  size_t given = scatters ? args.size * (size_t)team.members.size : args.size;
  const char *source = args.size ? args.source : NULL;
  shmemi_refuse_overlap(
      call, !shmemi_overlap_is_usual(shmemi_reduction_of(args, team.members), given, team.rank));
  shmemi_require_agreement(call, shmemi_all_pass(call, args.team, shmemi_call_digest(args), source,
                                                 scatters || !source ? source : args.dest));
}

/* The work of a reduction, a reduce-scatter or a scan. */
SHMEMI_ALWAYS_INLINE void shmemi_reduce_work(shmemi_call_t call, shmemi_workers_t workers,
                                             shmemi_collective_t args) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  shmemi_reduce_share(call, workers,
                      shmemi_share_of(shmemi_reduction_of(args, team.members), team.rank));
}

SHMEMI_ALWAYS_INLINE void shmemi_reduce_in_steps(shmemi_call_t call, shmemi_collective_t args) {
  shmemi_reduce_begin(call, args);
  shmemi_reduce_work(call, shmemi_workers_of(call.scope), args);
  shmemi_sync(call, args.team);
}

SHMEMI_GPU_INLINE int shmemi_reduce(shmemi_call_t call, shmemi_collective_t args) {
  if (args.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  if (!shmemi_try_packets(call, args)) shmemi_reduce_in_steps(call, args);
  return SHMEMX_SUCCESS;
}

/* A fourth step, where shmemi_needs_shift says so. */
SHMEMI_ALWAYS_INLINE void shmemi_shift_to_front(shmemi_call_t call, shmemi_workers_t workers,
                                                shmemi_collective_t args) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  if (team.rank)
    shmemi_copy_share(call, workers, false, args.source + (size_t)team.rank * args.size, args.dest,
                      args.size, shmemi_own_pe(team));
}

SHMEMI_GPU_INLINE int shmemi_reduce_scatter(shmemi_call_t call, shmemi_collective_t args) {
  if (args.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  if (shmemi_try_packets(call, args)) return SHMEMX_SUCCESS;
  shmemi_reduce_in_steps(call, args);
  if (shmemi_needs_shift(args)) shmemi_shift_to_front(call, shmemi_workers_of(call.scope), args);
  shmemi_scope_sync(call.scope);
  return SHMEMX_SUCCESS;
}

#endif
