/* Collectives in kernels. A small one travels in packets. Any other has three steps: a barrier, in
 * which the PEs compare their arguments and choose a plan; the work, on each other's buffers in
 * place; and a second barrier. The host takes over what neither way can do. */
#ifndef SHMEMI_COLLECTIVES_COLLECTIVES_H
#define SHMEMI_COLLECTIVES_COLLECTIVES_H

#include "../../shmemx.h"
#include "packets.h"
#include "swap.h"
#include "through_host.h"

#ifdef SHMEMI_IN_KERNEL
/* Each PE starts with itself, so that not all use one PE at once. */
SHMEMI_ALWAYS_INLINE int shmemi_rank_at(shmemi_team_t team, int step) {
  return team.rank + step - (team.rank + step < team.members.size ? 0 : team.members.size);
}

/* The plan of a broadcast, an fcollect or an alltoall. */
typedef enum {
  SHMEMI_GETS, /* the sources lie alike on all PEs */
  SHMEMI_PUTS, /* only the dests do */
  SHMEMI_NO_PLAN
} shmemi_move_plan_t;

SHMEMI_ALWAYS_INLINE bool shmemi_move_overlaps(shmemi_collective_t args, shmemi_team_t team) {
  size_t for_all = args.size * (size_t)team.members.size;
  if (args.kind == SHMEMI_FCOLLECT)
    return args.source != args.dest + (size_t)team.rank * args.size &&
           shmemi_overlap(args.dest, for_all, args.source, args.size);
  size_t size = args.kind == SHMEMI_ALLTOALL ? for_all : team.rank == args.root ? args.size : 0;
  return args.source != args.dest && shmemi_overlap(args.dest, size, args.source, size);
}

SHMEMI_ALWAYS_INLINE bool shmemi_swaps(shmemi_collective_t args) {
  return args.kind == SHMEMI_ALLTOALL && args.size && args.dest == args.source;
}

/* No product of such a size and a team's wraps. */
SHMEMI_ALWAYS_INLINE bool shmemi_fits_a_heap(size_t size) { return !(size >> 44); }

SHMEMI_ALWAYS_INLINE shmemi_move_plan_t shmemi_plan_moves(shmemi_call_t call,
                                                          shmemi_collective_t args) {
  int plan = SHMEMI_GETS;
  SHMEMI_NO_UNROLL
  for (; plan < SHMEMI_NO_PLAN; plan++) {
    shmemi_team_t team = shmemi_team_of(call, args.team);
    const char *buffer = plan == SHMEMI_GETS ? args.source : args.dest;
    bool has_parts =
        args.kind == SHMEMI_ALLTOALL || (args.kind == SHMEMI_FCOLLECT && plan == SHMEMI_PUTS);
    size_t size = has_parts ? args.size * (size_t)team.members.size : args.size;
    uint64_t digest = shmemi_call_digest(args) ^ (uint64_t)shmemi_swaps(args) << 1;
    if (!shmemi_fits_a_heap(args.size) || shmemi_move_overlaps(args, team)) digest = 0;
    if (shmemi_all_share(call, args.kind, args.team, digest, shmemi_offer_t{buffer, buffer, size}))
      break;
  }
  return (shmemi_move_plan_t)plan;
}

SHMEMI_ALWAYS_INLINE void shmemi_move_pieces(shmemi_call_t call, shmemi_collective_t args,
                                             bool puts) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  SHMEMI_NO_UNROLL
  for (int step = 0; args.size && step < team.members.size; step++) {
    int rank = shmemi_rank_at(team, step);
    int sender = puts ? team.rank : rank;
    int receiver = puts ? rank : team.rank;
    bool is_broadcast = args.kind == SHMEMI_BROADCAST;
    const char *from =
        args.source + (args.kind == SHMEMI_ALLTOALL ? (size_t)receiver * args.size : 0);
    char *to = args.dest + (is_broadcast ? 0 : (size_t)sender * args.size);
    if ((is_broadcast && sender != args.root) || (!step && to == from)) continue;
    char *mapped = shmemi_mapped(puts ? to : from, 1, shmemi_member(team.members, rank));
    shmemi_move(shmemi_workers_of(call.scope), puts ? mapped : to, puts ? from : mapped, args.size,
                !puts);
  }
}

SHMEMI_ALWAYS_INLINE void shmemi_swap_pieces(shmemi_call_t call, shmemi_collective_t args) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  SHMEMI_NO_UNROLL
  for (int step = 1; step < team.members.size; step++) {
    int rank = shmemi_rank_at(team, step);
    shmemi_swap_share(call, shmemi_workers_of(call.scope),
                      args.dest + (size_t)team.rank * args.size,
                      args.dest + (size_t)rank * args.size, args.size,
                      shmemi_member(team.members, rank), shmemi_own_pe(team));
  }
}

/* These two make the whole call and return true, or else all PEs return false. */
SHMEMI_ALWAYS_INLINE bool shmemi_try_moves(shmemi_call_t call, shmemi_collective_t args) {
  if (SHMEMI_LIKELY(shmemi_try_packets(call, args))) return true;
  shmemi_move_plan_t plan = shmemi_plan_moves(call, args);
  if (SHMEMI_UNLIKELY(plan == SHMEMI_NO_PLAN)) return false;
  if (SHMEMI_UNLIKELY(shmemi_swaps(args)))
    shmemi_swap_pieces(call, args);
  else if (SHMEMI_LIKELY(plan == SHMEMI_GETS))
    shmemi_move_pieces(call, args, false);
  else
    shmemi_move_pieces(call, args, true);
  shmemi_end_sharing(call, args.team);
  return true;
}

SHMEMI_ALWAYS_INLINE bool shmemi_try_reduction(shmemi_call_t call, shmemi_collective_t args) {
  if (shmemi_try_packets(call, args)) return true;
  shmemi_team_t team = shmemi_team_of(call, args.team);
  bool scatters = args.kind == SHMEMI_REDUCE_SCATTER; /* and each PE writes only its own dest */
  size_t given = scatters ? args.size * (size_t)team.members.size : args.size;
  bool is_usual =
      shmemi_fits_a_heap(args.size) &&
      shmemi_overlap_is_usual(shmemi_reduction_of(args, team.members), given, team.rank) &&
      (!scatters || !args.size || shmemi_mapped(args.dest, args.size, shmemi_job.pe));
  if (SHMEMI_UNLIKELY(!shmemi_all_share(
          call, args.kind, args.team, is_usual ? shmemi_call_digest(args) : 0,
          shmemi_offer_t{args.source, scatters ? args.source : args.dest, given})))
    return false;
  team = shmemi_team_of(call, args.team);
  shmemi_reduce_mapped(shmemi_workers_of(call.scope),
                       shmemi_share_of(shmemi_reduction_of(args, team.members), team.rank));
  shmemi_end_sharing(call, args.team);
  if (!scatters) return true;
  int rank = shmemi_team_of(call, args.team).rank;
  if (rank && args.dest == args.source) /* see shmemi_share_of */
    shmemi_move(shmemi_workers_of(call.scope), args.dest, args.source + (size_t)rank * args.size,
                args.size, true);
  shmemi_scope_sync(call.scope);
  return true;
}

/* Whether the team's kernels can work without the host. If so, the call learns it. */
SHMEMI_ALWAYS_INLINE bool shmemi_is_mapped_team(shmemi_call_t *call, shmem_team_t handle) {
  shmemi_team_t team = shmemi_team_of(*call, handle);
  call->has_mapped_team = true;
  return SHMEMI_LIKELY(team.is_mapped || team.members.size == 1);
}
#endif

/* The attempt is an expression that gives whether it has made the call. It may set `status`. */
#ifdef SHMEMI_IN_KERNEL
#define SHMEMI_TRY_OR_LEAVE_TO_HOST(call, args, attempt)                      \
  int status = SHMEMX_SUCCESS;                                                \
  if ((args).team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;           \
  if (shmemi_is_mapped_team(&(call), (args).team)) {                          \
    SHMEMI_AS_ONLY_CALLER(call, (args).team, const bool is_done = (attempt)); \
    if (SHMEMI_LIKELY(is_done)) return status;                                \
  }                                                                           \
  return shmemi_leave_to_host((call).routine, (call).scope, args)
#else
#define SHMEMI_TRY_OR_LEAVE_TO_HOST(call, args, attempt)            \
  if ((args).team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID; \
  return shmemi_leave_to_host((call).routine, (call).scope, args)
#endif

/* A broadcast, an fcollect or an alltoall. */
SHMEMI_GPU_INLINE int shmemi_move_collective(shmemi_call_t call, shmemi_collective_t args) {
  if (args.kind == SHMEMI_BROADCAST && args.team != SHMEM_TEAM_INVALID &&
      (unsigned)args.root >= (unsigned)shmemi_team_of(call, args.team).members.size)
    shmemi_fault(call.routine, "the root is no PE of the team");
  SHMEMI_TRY_OR_LEAVE_TO_HOST(call, args, shmemi_try_moves(call, args));
}

/* A reduction or a reduce-scatter. */
SHMEMI_GPU_INLINE int shmemi_reduce(shmemi_call_t call, shmemi_collective_t args) {
  SHMEMI_TRY_OR_LEAVE_TO_HOST(call, args, shmemi_try_reduction(call, args));
}

#endif
