/* Collectives in kernels. A small one travels in packets. Any other has three steps: a barrier, in
 * which the PEs may also agree on a plan; the work, on each other's buffers in place; and a second
 * barrier. A stream runs the steps of a large one as kernels of their own, so that a whole grid can
 * do the work. */
#ifndef SHMEMI_COMM_COLLECTIVES_H
#define SHMEMI_COMM_COLLECTIVES_H

#include "../../shmemx.h"
#include "packets.h"
#include "reduce.h"

/* The plan is whether the root must put its data: a PE that passes no source cannot get it. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_plan_broadcast(shmemi_call_t call, shmemi_collective_t asked) {
  uint64_t plan = 0;
  if (shmemi_scope_leads(call.scope))
    plan = shmemi_exchange(call, shmemi_team_of(call, asked.team), !asked.source);
  return shmemi_scope_share(call.scope, plan) & 1;
}

/* The plan is where this PE's data goes in dest. Only streams offer a collect. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_plan_collect(shmemi_call_t call, shmemi_collective_t asked) {
  uint64_t offset = 0;
#ifdef SHMEMI_IN_KERNEL
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  if (shmemi_scope_leads(call.scope) && team.words) {
    uint64_t *given = team.words + SHMEMI_TEAM_SIZE_GIVEN;
    shmemi_word_store_relaxed(given, asked.size, 8);
    shmemi_exchange(call, team, 0);
    SHMEMI_NO_UNROLL
    for (int rank = 0; rank < team.rank; rank++) {
      const uint64_t *words = shmemi_words_of(team, rank);
      offset += words ? shmemi_word_load_relaxed(words + SHMEMI_TEAM_SIZE_GIVEN, 8)
                      : shmemi_word_through_host(call.routine, SHMEMI_ASK_GET_WORD, given, 0, 8,
                                                 shmemi_member(team.members, rank));
    }
  }
#endif
  (void)asked;
  return shmemi_scope_share(call.scope, offset);
}

/* An alltoallv's sizes, on any PE. */
SHMEMI_GPU_INLINE size_t shmemi_get_size(const char *routine, const size_t *word, int pe) {
  const shmemi_call_t call = {routine, SHMEMI_BY_THREAD};
  return shmemi_get_word(call, word, sizeof *word, pe);
}

SHMEMI_GPU_INLINE void shmemi_put_size(const char *routine, size_t *word, size_t size, int pe) {
  const shmemi_call_t call = {routine, SHMEMI_BY_THREAD};
  shmemi_put_word(call, word, size, sizeof *word, pe);
}

/* Until the last step, received[i] holds where the piece of rank i ends in dest, for that rank to
 * read. The plan is whether some PE would overflow. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_plan_alltoallv(shmemi_call_t call, shmemi_collective_t asked) {
  uint64_t overflows = 0;
  shmemi_meet(call, asked.team, false);
  if (shmemi_scope_rank(call.scope) == 0) {
    shmemi_team_t team = shmemi_team_of(call, asked.team);
    size_t end = 0;
    SHMEMI_NO_UNROLL
    for (int rank = 0; rank < team.members.size; rank++) {
      size_t size =
          shmemi_get_size(call.routine, asked.sizes + team.rank, shmemi_member(team.members, rank));
      overflows |= size > asked.size - end;
      end += size;
      shmemi_put_size(call.routine, asked.received + rank, end, shmemi_own_pe(team));
    }
    overflows = shmemi_exchange(call, team, overflows);
  }
  return shmemi_scope_share(call.scope, overflows) & 1;
}

/* The first step. Returns the plan. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_collective_begin(shmemi_call_t call,
                                                      shmemi_collective_t asked) {
  if (asked.kind == SHMEMI_BROADCAST) return shmemi_plan_broadcast(call, asked);
  if (asked.kind == SHMEMI_COLLECT) return shmemi_plan_collect(call, asked);
  if (asked.kind == SHMEMI_ALLTOALLV) return shmemi_plan_alltoallv(call, asked);
  shmemi_meet(call, asked.team, false);
  return 0;
}

/* Whether the PEs put their data. Else each gets its own result. */
SHMEMI_ALWAYS_INLINE bool shmemi_puts(shmemi_collective_t asked, uint64_t plan) {
  return asked.kind == SHMEMI_COLLECT || asked.kind == SHMEMI_ALLTOALLV ||
         (asked.kind == SHMEMI_BROADCAST && plan);
}

/* The work of a collective that only moves data: one copy to or from each member. */
SHMEMI_ALWAYS_INLINE void shmemi_collective_copy(shmemi_call_t call, shmemi_workers_t workers,
                                                 shmemi_team_t team, shmemi_collective_t asked,
                                                 uint64_t plan) {
  bool is_put = shmemi_puts(asked, plan);
  const char *next = asked.source; /* of an alltoallv */
  SHMEMI_NO_UNROLL
  for (int step = 0; step < team.members.size; step++) {
    /* Each starts with itself, so that not all use one PE at once. */
    int rank = asked.kind == SHMEMI_ALLTOALLV ? step : team.rank + step;
    if (rank >= team.members.size) rank -= team.members.size;
    int pe = shmemi_member(team.members, rank);
    char *dest = asked.dest;
    const char *source = asked.source;
    size_t size = asked.size;
    shmemi_workers_t sharing = workers;
    if (asked.kind == SHMEMI_BROADCAST) {
      if ((is_put ? team.rank : rank) != asked.root || (rank == team.rank && dest == source))
        continue;
    } else if (asked.kind == SHMEMI_COLLECT) {
      dest += plan;
    } else if (asked.kind == SHMEMI_ALLTOALLV) {
      size = shmemi_get_size(call.routine, asked.sizes + rank, shmemi_own_pe(team));
      source = next;
      next += size;
      /* Where a word costs a request, one worker asks for the piece's place and makes the copy. */
      if (!shmemi_mapped(asked.received, sizeof size, pe))
        sharing = shmemi_workers_of(SHMEMI_BY_THREAD);
      if (!size || workers.rank >= sharing.count) continue;
      dest += shmemi_get_size(call.routine, asked.received + team.rank, pe) - size;
    } else {
      dest += (size_t)rank * size;
      if (asked.kind == SHMEMI_ALLTOALL) source += (size_t)team.rank * size;
    }
    shmemi_copy_share(call, sharing, is_put, is_put ? dest : source, is_put ? source : dest, size,
                      pe);
  }
}

SHMEMI_ALWAYS_INLINE void shmemi_collective_stride(shmemi_call_t call, shmemi_workers_t workers,
                                                   shmemi_team_t team, shmemi_collective_t asked) {
  ptrdiff_t size = (ptrdiff_t)asked.size;
  SHMEMI_NO_UNROLL
  for (int rank = 0; rank < team.members.size; rank++)
    shmemi_strided_share(call, workers, false, asked.dest + rank * size * asked.dest_stride,
                         asked.source + team.rank * size * asked.source_stride, asked.dest_stride,
                         asked.source_stride, asked.size >> shmemi_lowest_bit(asked.fold.width),
                         asked.fold.width, shmemi_member(team.members, rank));
}

/* The second step. The workers need not meet during it. */
SHMEMI_ALWAYS_INLINE void shmemi_collective_work(shmemi_call_t call, shmemi_workers_t workers,
                                                 shmemi_collective_t asked, uint64_t plan) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  if (shmemi_combines(asked.kind))
    shmemi_reduce_share(call, workers,
                        shmemi_share_of(shmemi_reduction_of(asked, team.members), team.rank));
  else if (asked.kind == SHMEMI_ALLTOALLS)
    shmemi_collective_stride(call, workers, team, asked);
  else if (asked.kind != SHMEMI_ALLTOALLV || !plan)
    shmemi_collective_copy(call, workers, team, asked, plan);
}

/* The third step. */
SHMEMI_ALWAYS_INLINE void shmemi_collective_end(shmemi_call_t call, shmemi_collective_t asked,
                                                uint64_t plan) {
  shmemi_meet(call, asked.team, shmemi_puts(asked, plan));
  if (asked.kind != SHMEMI_ALLTOALLV) return;
  if (shmemi_scope_rank(call.scope) == 0) {
    shmemi_team_t team = shmemi_team_of(call, asked.team);
    size_t start = 0;
    SHMEMI_NO_UNROLL
    for (int rank = 0; rank < team.members.size; rank++) {
      size_t end = shmemi_get_size(call.routine, asked.received + rank, shmemi_own_pe(team));
      shmemi_put_size(call.routine, asked.received + rank, plan ? SIZE_MAX : end - start,
                      shmemi_own_pe(team));
      start = end;
    }
  }
  shmemi_scope_sync(call.scope);
}

/* After the third step of a reduce-scatter in place, this moves the result to the front. */
SHMEMI_ALWAYS_INLINE void shmemi_collective_shift(shmemi_call_t call, shmemi_workers_t workers,
                                                  shmemi_collective_t asked) {
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  if (team.rank)
    shmemi_copy_share(call, workers, false, asked.source + (size_t)team.rank * asked.size,
                      asked.dest, asked.size, shmemi_own_pe(team));
}

/* Makes the whole call if it is a small one. All PEs decide alike, whatever their scopes. */
SHMEMI_ALWAYS_INLINE bool shmemi_collective_try_packets(shmemi_call_t call, shmemi_team_t team,
                                                        shmemi_collective_t asked) {
  if (!team.packets || !shmemi_fits_packets(asked, team.members.size)) return false;
#ifdef SHMEMI_IN_KERNEL
  shmemi_packets_exchange(call, team, asked);
#endif
  (void)call;
  return true;
}

/* A whole collective, by the threads of one scope. Returns a status. */
SHMEMI_GPU_INLINE int shmemi_collective_run(shmemi_call_t call, shmemi_collective_t asked) {
  if (asked.team == SHMEM_TEAM_INVALID) return SHMEMX_ERR_INVALID;
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  if (asked.kind == SHMEMI_BROADCAST && (unsigned)asked.root >= (unsigned)team.members.size)
    shmemi_fault(call.routine, "the root is no PE of the team");
  if (shmemi_collective_try_packets(call, team, asked)) return SHMEMX_SUCCESS;
  uint64_t plan = shmemi_collective_begin(call, asked);
  shmemi_collective_work(call, shmemi_workers_of(call.scope), asked, plan);
  shmemi_collective_end(call, asked, plan);
  if (shmemi_needs_shift(asked)) {
    shmemi_collective_shift(call, shmemi_workers_of(call.scope), asked);
    shmemi_scope_sync(call.scope);
  }
  return asked.kind == SHMEMI_ALLTOALLV && plan ? SHMEMX_ERR_NO_MEMORY : SHMEMX_SUCCESS;
}

#endif
