/* Barriers and the collectives that move or combine data, on teams and on active sets. */
#include "collectives/collectives.h"

#include "api/bindings.h"
#include "api/collective_arguments.h"
#include "api/entry.h"

static group_t active_set(const char *routine, int start, int log_stride, int size, long *psync) {
  require_initialized(routine);
  if (start < 0 || log_stride < 0 || log_stride > 30 || size < 1 ||
      start + (((int64_t)size - 1) << log_stride) >= node.npes)
    job_fail(routine, "PE_start %d, logPE_stride %d and PE_size %d are no active set of %d PEs",
             start, log_stride, size, node.npes);
  members_t members = {start, 1 << log_stride, size};
  group_t group = {.members = members,
                   .rank = members_rank(members, node.pe),
                   .psync = psync,
                   .call = {.routine = routine}};
  if (group.rank < 0) job_fail(routine, "this PE is not in the active set");
  /* Threads may run several collectives on all PEs at once, which only their pSyncs tell apart. */
  if (size == node.npes && library.thread_level < SHMEM_THREAD_MULTIPLE) group.team = team_world;
  return group;
}

#define ACTIVE_SET active_set(NAME, PE_start, logPE_stride, PE_size, pSync)

/* A standard routine is defined under its profiling name, and an extension under its own. */
#define ROUTINE_NAME (__func__[0] == 'p' ? NAME : __func__)

/* Runs the statement with the team's group. */
#define ON_TEAM(...)                                \
  team_t *own = team_of(ROUTINE_NAME, team);        \
  if (!own) return SHMEMX_ERR_INVALID;              \
  TEAM_ENTER(own, ROUTINE_NAME);                    \
  group_t group = group_of_team(own, ROUTINE_NAME); \
  __VA_ARGS__;                                      \
  return 0

static void sync_world(const char *routine) {
  require_initialized(routine);
  team_sync(team_world, (call_t){routine, CALL_BARRIER, 0});
}

ROUTINE(void, shmem_barrier_all, (void)) {
  rma_complete(NAME);
  sync_world(NAME);
}

ROUTINE(void, shmem_sync_all, (void)) { sync_world(NAME); }
ROUTINE(int, shmem_team_sync, (shmem_team_t team)) { ON_TEAM(group_sync(group)); }
ROUTINE(void, shmem_sync, (SHMEMI_ACTIVE_SET, long *pSync)) { group_sync(ACTIVE_SET); }

ROUTINE(void, shmem_barrier, (SHMEMI_ACTIVE_SET, long *pSync)) {
  rma_complete(NAME);
  group_sync(ACTIVE_SET);
}

static void checked_broadcast(group_t group, void *dest, const void *source, size_t size, int root,
                              bool updates_root) {
  require_root(group.call.routine, root, group.members.size);
  broadcast(group, dest, source, size, root, updates_root);
}

int shmemi_collective_on_host(const char *routine, const shmemi_collective_t *args) {
  team_t *own = team_of(routine, args->team);
  if (!own) return SHMEMX_ERR_INVALID;
  TEAM_ENTER(own, routine);
  group_t group = group_of_team(own, routine);
  size_t width = args->kind == SHMEMI_ALLTOALLS ? args->reducer.width : 1;
  const combine_t *combine = combine_for(args->reducer);
  switch (args->kind) {
    case SHMEMI_BROADCAST:
      checked_broadcast(group, args->dest, args->source, args->size, args->root, true);
      break;
    case SHMEMI_FCOLLECT: fcollect(group, args->dest, args->source, args->size); break;
    case SHMEMI_COLLECT: collect(group, args->dest, args->source, args->size); break;
    case SHMEMI_ALLTOALL:
      alltoall(group, args->dest, args->source, strides_of(routine, 1, 1, args->size, 1));
      break;
    case SHMEMI_ALLTOALLS:
      alltoall(
          group, args->dest, args->source,
          strides_of(routine, args->dest_stride, args->source_stride, args->size / width, width));
      break;
    case SHMEMI_ALLTOALLV:
      return alltoallv(group, args->dest, args->size, args->received, args->source, args->sizes);
    default:
      if (!combine) job_fail(routine, "this type of element has no such operation");
      reduce(group, args->dest, args->source, args->size, combine,
             shmemi_reduction_of(*args, own->members).delivery);
  }
  return SHMEMX_SUCCESS;
}

int shmemx_alltoallvmem(shmem_team_t team, void *dest, size_t capacity, size_t *received,
                        const void *source, const size_t *sizes) {
  team_t *own = team_of(__func__, team);
  if (!own) return SHMEMX_ERR_INVALID;
  TEAM_ENTER(own, __func__);
  return report_once(
      own, __func__,
      alltoallv(group_of_team(own, __func__), dest, capacity, received, source, sizes));
}

/* clang-format off */
#define STANDARD(N, op, parameters) ROUTINE(int, shmem##N##op, parameters)
#define EXTENSION(N, op, parameters) int shmemx##N##op parameters
#define COLLECTIVE(DEFINE, T, N, op, statement, ...) \
  DEFINE(N, op, (shmem_team_t team, T *dest, const T *source, __VA_ARGS__)) { ON_TEAM(statement); }
#define MOVES(DEFINE, T, N, S, size) \
  COLLECTIVE(DEFINE, T, N, _collect##S, collect(group, dest, source, bytes_in(nelems, size)), size_t nelems) \
  COLLECTIVE(DEFINE, T, N, _fcollect##S, fcollect(group, dest, source, bytes_in(nelems, size)), size_t nelems) \
  COLLECTIVE(DEFINE, T, N, _alltoall##S, alltoall(group, dest, source, strides_of(ROUTINE_NAME, 1, 1, nelems, size)), size_t nelems) \
  COLLECTIVE(DEFINE, T, N, _alltoalls##S, alltoall(group, dest, source, strides_of(ROUTINE_NAME, dst, sst, nelems, size)), \
             ptrdiff_t dst, ptrdiff_t sst, size_t nelems) \
  COLLECTIVE(DEFINE, T, N, _broadcast##S, checked_broadcast(group, dest, source, bytes_in(nelems, size), PE_root, true), \
             size_t nelems, int PE_root)
#define TYPED_MOVES(DEFINE, T, N) MOVES(DEFINE, T, N, , sizeof(T))

#define ON_SET(name, statement, ...) \
  ROUTINE(void, name, (void *dest, const void *source, __VA_ARGS__, SHMEMI_ACTIVE_SET, long *pSync)) { statement; }
#define OLD_MOVES(bits) \
  ON_SET(shmem_broadcast##bits, checked_broadcast(ACTIVE_SET, dest, source, bytes_in(nelems, (bits) / 8), PE_root, false), \
         size_t nelems, int PE_root) \
  ON_SET(shmem_collect##bits, collect(ACTIVE_SET, dest, source, bytes_in(nelems, (bits) / 8)), size_t nelems) \
  ON_SET(shmem_fcollect##bits, fcollect(ACTIVE_SET, dest, source, bytes_in(nelems, (bits) / 8)), size_t nelems) \
  ON_SET(shmem_alltoall##bits, alltoall(ACTIVE_SET, dest, source, strides_of(ROUTINE_NAME, 1, 1, nelems, (bits) / 8)), size_t nelems) \
  ON_SET(shmem_alltoalls##bits, alltoall(ACTIVE_SET, dest, source, strides_of(ROUTINE_NAME, dst, sst, nelems, (bits) / 8)), \
         ptrdiff_t dst, ptrdiff_t sst, size_t nelems)

#define REDUCER(DEFINE, T, N, op, name, delivery) \
  COLLECTIVE(DEFINE, T, N, name, reduce(group, dest, source, bytes_in(nelems, sizeof(T)), &combine##N##op, delivery), size_t nelems)
#define REDUCTIONS(DEFINE, op, T, N) \
  REDUCER(DEFINE, T, N, op, op##_reduce, SHMEMI_TO_ALL) REDUCER(EXTENSION, T, N, op, op##_reduce_scatter, SHMEMI_TO_SELF)
#define REDUCE(op, T, N) REDUCTIONS(STANDARD, op, T, N)
#define REDUCE_HALVES(op, T, N) REDUCTIONS(EXTENSION, op, T, N)
#define SCANS(unused, T, N) \
  REDUCER(STANDARD, T, N, _sum, _sum_inscan, SHMEMI_INCLUSIVE) REDUCER(STANDARD, T, N, _sum, _sum_exscan, SHMEMI_EXCLUSIVE)
#define TO_ALL(op, T, N) \
  ROUTINE(void, shmem##N##op##_to_all, \
          (T *dest, const T *source, int nreduce, SHMEMI_ACTIVE_SET, T *pWrk, long *pSync)) { \
    (void)pWrk; \
    if (nreduce < 0) job_fail(NAME, "nreduce is %d, and cannot be negative", nreduce); \
    reduce(ACTIVE_SET, dest, source, (size_t)nreduce * sizeof(T), &combine##N##op, SHMEMI_TO_ALL); \
  }

SHMEMI_RMA_TYPES(TYPED_MOVES, STANDARD)
SHMEMI_HALVES(TYPED_MOVES, EXTENSION)
MOVES(STANDARD, void, , mem, 1)
SHMEMI_OLD_WIDTHS(OLD_MOVES)

SHMEMI_BITWISE_TYPES(REDUCE, _and) SHMEMI_BITWISE_TYPES(REDUCE, _or) SHMEMI_BITWISE_TYPES(REDUCE, _xor)
SHMEMI_RMA_TYPES(REDUCE, _max) SHMEMI_RMA_TYPES(REDUCE, _min)
SHMEMI_ARITHMETIC_TYPES(REDUCE, _sum) SHMEMI_ARITHMETIC_TYPES(REDUCE, _prod)
SHMEMI_ARITHMETIC_TYPES(SCANS, )
COMBINE_HALVES(REDUCE_HALVES)

SHMEMI_OLD_INTEGERS(TO_ALL, _and) SHMEMI_OLD_INTEGERS(TO_ALL, _or) SHMEMI_OLD_INTEGERS(TO_ALL, _xor)
SHMEMI_OLD_ORDERED(TO_ALL, _max) SHMEMI_OLD_ORDERED(TO_ALL, _min)
SHMEMI_OLD_ARITHMETIC(TO_ALL, _sum) SHMEMI_OLD_ARITHMETIC(TO_ALL, _prod)
    /* clang-format on */
