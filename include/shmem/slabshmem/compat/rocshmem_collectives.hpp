// rocSHMEM's collectives, for every type and scope, with and without a context.
// <rocshmem/rocshmem.hpp> includes it after its own declarations.
#ifndef SHMEMI_COMPAT_ROCSHMEM_COLLECTIVES_HPP
#define SHMEMI_COMPAT_ROCSHMEM_COLLECTIVES_HPP

#include "rocshmem_routines.hpp"

namespace rocshmem {

// One side of an alltoallv, in elements.
struct shmemi_pieces {
  char *buffer;
  const size_t *counts, *starts;
};

// One thread calls this. Returns whether the call is in place, as MPI's can be.
SHMEMI_FOR_BOTH bool shmemi_alltoallv_swaps(shmemi_call_t call, shmemi_team_t team,
                                            shmemi_pieces dest, shmemi_pieces source,
                                            size_t width) {
  const uint64_t overlap = SHMEMI_DIFFERS / 2;  // above every digest
  bool takes_part = false;
  bool overlaps = false;
  bool is_in_place = dest.buffer == source.buffer;
  for (int i = 0; i < team.members.size; i++) {
    takes_part |= dest.counts[i] || source.counts[i];
    is_in_place &= dest.counts[i] == source.counts[i] &&
                   (!dest.counts[i] || dest.starts[i] == source.starts[i]);
    for (int j = 0; j < team.members.size; j++)
      overlaps |=
          shmemi_overlap(dest.buffer + dest.starts[i] * width, dest.counts[i] * width,
                         source.buffer + source.starts[j] * width, source.counts[j] * width);
  }
  uint64_t own = takes_part ? shmemi_digest_add(0, shmemi_buffer_name(call, source.buffer)) : 0;
  uint64_t highest = shmemi_exchange(call, team, overlaps ? own | overlap : own);
  shmemi_require_agreement(call, !takes_part || own == highest % overlap);
  shmemi_refuse_overlap(call, takes_part && highest & overlap && !is_in_place);
  return highest & overlap;
}

// Called by a block. Only the sender knows where a piece begins, and rocSHMEM's arrays of counts
// and displacements need not be symmetric. So each displacement travels as the number that a
// barrier can carry, which takes a barrier for every ordered pair of PEs.
SHMEMI_FOR_BOTH void shmemi_alltoallv(const char *routine, shmem_team_t handle, void *dest,
                                      const size_t *dest_nelems, const size_t *dest_displs,
                                      const void *source, const size_t *source_nelems,
                                      const size_t *source_displs, size_t width) {
  const shmemi_call_t call = {routine, SHMEMI_BY_BLOCK};
  if (handle == SHMEM_TEAM_INVALID) shmemi_fault(routine, "the team is ROCSHMEM_TEAM_INVALID");
  shmemi_team_t team = shmemi_team_of(call, handle);
  shmemi_count_caller(call, handle, 1);
  shmemi_pieces to = {static_cast<char *>(dest), dest_nelems, dest_displs};
  shmemi_pieces from = {static_cast<char *>(const_cast<void *>(source)), source_nelems,
                        source_displs};
  bool swaps =
      shmemi_scope_share(call.scope, shmemi_scope_leads(call.scope) &&
                                         shmemi_alltoallv_swaps(call, team, to, from, width));
  for (int sender = 0; sender < team.members.size; sender++) {
    uint64_t start = 0;
    for (int receiver = 0; shmemi_scope_rank(call.scope) == 0 && receiver < team.members.size;
         receiver++) {
      // An unused displacement may be anything, and must not spill out of the barrier's number.
      uint64_t told = sender == team.rank ? source_displs[receiver] % SHMEMI_DIFFERS : 0;
      if (receiver != sender) told = shmemi_exchange(call, team, told) % SHMEMI_DIFFERS;
      if (receiver == team.rank) start = told;
    }
    start = shmemi_scope_share(call.scope, start);
    char *own = to.buffer + dest_displs[sender] * width;
    size_t size = shmemi_bytes(dest_nelems[sender], width);
    int pe = shmemi_member(team.members, sender);
    if (swaps)
      shmemi_swap_share(call, shmemi_workers_of(call.scope), from.buffer + start * width, own, size,
                        pe, shmemi_own_pe(team));
    else
      shmemi_get(call, own, from.buffer + start * width, size, pe);
  }
  shmemi_barrier(call, handle, swaps);
  shmemi_count_caller(call, handle, -1);
}

// clang-format off
// On the host or by a thread, by a wave, by a block, and by a block under its older name.
// The routine of the type name OURS does the work.
#define SHMEMI_ROC_COLLECTIVE(HERE, N, OURS, prefix, op, arguments, ...) \
  SHMEMI_ROC_EITHER(int, N, prefix##op, HERE(OURS, prefix##op), arguments, __VA_ARGS__) \
  SHMEMI_ROC_EITHER(int, N, prefix##op##_wave, shmemx_dev##OURS##prefix##op##_warp, arguments, __VA_ARGS__) \
  SHMEMI_ROC_EITHER(int, N, prefix##op##_wg, shmemx_dev##OURS##prefix##op##_block, arguments, __VA_ARGS__) \
  SHMEMI_ROC_EITHER(int, N, prefix##_wg##op, shmemx_dev##OURS##prefix##op##_block, arguments, __VA_ARGS__)
#define SHMEMI_ROC_CTX_ON_STREAM(N, OURS, op, arguments, ...) \
  SHMEMI_HEAD(N) SHMEMI_FOR_HOST int rocshmem_ctx##N##op##_on_stream(rocshmem_ctx_t, __VA_ARGS__, void *stream) { \
    return shmemx##OURS##op##_on_stream(SHMEMI_UNWRAP arguments, stream); \
  }
#define SHMEMI_ROC_EVERYWHERE(HERE, N, OURS, prefix, op, ...) \
  SHMEMI_ROC_COLLECTIVE(HERE, N, OURS, prefix, op, __VA_ARGS__) SHMEMI_ROC_CTX_ON_STREAM(N, OURS, prefix##op, __VA_ARGS__)
#define SHMEMI_ROC_ON_TEAM(HERE, T, N, U, OURS, prefix, op) \
  SHMEMI_ROC_EVERYWHERE(HERE, N, OURS, prefix, op, \
                        (team, reinterpret_cast<U *>(dest), reinterpret_cast<const U *>(source), static_cast<size_t>(nelems)), \
                        rocshmem_team_t team, T *dest, const T *source, int nelems)
#define SHMEMI_ROC_MOVES(T, N, S) \
  SHMEMI_ROC_EVERYWHERE(SHMEMI_HERE, N, N, , _alltoall##S, (team, dest, source, static_cast<size_t>(nelems)), \
                        rocshmem_team_t team, T *dest, const T *source, int nelems) \
  SHMEMI_ROC_EVERYWHERE(SHMEMI_HERE, N, N, , _fcollect##S, (team, dest, source, static_cast<size_t>(nelems)), \
                        rocshmem_team_t team, T *dest, const T *source, int nelems) \
  SHMEMI_ROC_EVERYWHERE(SHMEMI_HERE, N, N, , _broadcast##S, (team, dest, source, static_cast<size_t>(nelems), root), \
                        rocshmem_team_t team, T *dest, const T *source, int nelems, int root)
#define SHMEMI_ROC_REDUCE_AS(op, T, N, U, OURS) \
  SHMEMI_ROC_ON_TEAM(SHMEMI_HERE, T, N, U, OURS, op, _reduce) SHMEMI_ROC_ON_TEAM(SHMEMI_HERE_X, T, N, U, OURS, op, _reduce_scatter)
#define SHMEMI_ROC_REDUCE(op, T, N) SHMEMI_ROC_REDUCE_AS(op, T, N, T, N)
#define SHMEMI_ROC_COLLECTIVES(unused, T, N) \
  SHMEMI_ROC_MOVES(T, N, ) SHMEMI_ARITHMETIC_OPS(SHMEMI_ROC_REDUCE, T, N) \
  SHMEMI_ROC_EITHER(void, N, _alltoallv_wg, shmemi_alltoallv, \
                    ("rocshmem" #N "_alltoallv_wg", team, dest, dest_nelems, dest_displs, source, source_nelems, source_displs, sizeof(T)), \
                    rocshmem_team_t team, T *dest, const size_t *dest_nelems, const size_t *dest_displs, const T *source, \
                    const size_t *source_nelems, const size_t *source_displs)
#define SHMEMI_ROC_BITWISE(unused, T, N) SHMEMI_BITWISE_OPS(SHMEMI_ROC_REDUCE, T, N)
// rocSHMEM has bitwise reductions on all signed types, which are those of the unsigned ones.
#define SHMEMI_ROC_SIGNED(...) \
  SHMEMI_ROC_REDUCE_AS(_and, __VA_ARGS__) SHMEMI_ROC_REDUCE_AS(_or, __VA_ARGS__) SHMEMI_ROC_REDUCE_AS(_xor, __VA_ARGS__)

SHMEMI_KERNEL_TYPES(SHMEMI_ROC_COLLECTIVES, )
SHMEMI_ANY_HALVES(SHMEMI_ROC_COLLECTIVES, )
SHMEMI_ROC_MOVES(void, , mem)
SHMEMI_BITWISE_TYPES(SHMEMI_ROC_BITWISE, )
SHMEMI_ROC_SIGNED(char, _char, unsigned char, _uchar)
SHMEMI_ROC_SIGNED(signed char, _schar, unsigned char, _uchar)
SHMEMI_ROC_SIGNED(short, _short, unsigned short, _ushort)
SHMEMI_ROC_SIGNED(int, _int, unsigned, _uint)
SHMEMI_ROC_SIGNED(long, _long, unsigned long, _ulong)
SHMEMI_ROC_SIGNED(long long, _longlong, unsigned long long, _ulonglong)
SHMEMI_ROC_SIGNED(ptrdiff_t, _ptrdiff, size_t, _size)

#define SHMEMI_ROC_ON_WORLD(name, op) \
  SHMEMI_ROC_BARE(name, SHMEMI_HERE(, op)) SHMEMI_ROC_BARE(name##_wave, shmemx_dev##op##_warp) \
  SHMEMI_ROC_BARE(name##_wg, shmemx_dev##op##_block) SHMEMI_ROC_BARE(_wg##name, shmemx_dev##op##_block)
#define SHMEMI_ROC_BARRIER(name, op) \
  SHMEMI_ROC_EITHER(int, , name, shmemx_dev##op, (team), rocshmem_team_t team) \
  SHMEMI_ROC_EITHER(int, , name##_wave, shmemx_dev##op##_warp, (team), rocshmem_team_t team) \
  SHMEMI_ROC_EITHER(int, , name##_wg, shmemx_dev##op##_block, (team), rocshmem_team_t team) \
  SHMEMI_ROC_EITHER(int, , _wg##name, shmemx_dev##op##_block, (team), rocshmem_team_t team) \
  inline int rocshmem##name##_on_stream(rocshmem_team_t team, void *stream) { return shmemx##op##_on_stream(team, stream); }

SHMEMI_ROC_ON_WORLD(_barrier_all, _barrier_all)
SHMEMI_ROC_ON_WORLD(_barrier, _barrier_all)
SHMEMI_ROC_ON_WORLD(_sync_all, _sync_all)
SHMEMI_ROC_BARRIER(_barrier, _team_barrier)
SHMEMI_ROC_BARRIER(_sync, _team_sync)
SHMEMI_ROC_BARRIER(_team_sync, _team_sync)

SHMEMI_ON_TEAM(SHMEMI_ROC_ON_STREAM, void, , _alltoallmem)
SHMEMI_ON_TEAM(SHMEMI_ROC_ON_STREAM, void, , _fcollectmem)
SHMEMI_ROC_ON_STREAM(int, , _broadcastmem, (rocshmem_team_t team, void *dest, const void *source, size_t size, int root),
                     (team, dest, source, size, root))
inline void rocshmem_barrier_all_on_stream(void *stream) { shmemx_barrier_all_on_stream(stream); }
inline void rocshmem_sync_all_on_stream(void *stream) { shmemx_sync_all_on_stream(stream); }
// clang-format on

}  // namespace rocshmem

#endif
