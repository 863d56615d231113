/* Barriers and the collectives that move or combine data, on teams and on active sets. */
#include "collectives/collectives.h"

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

/* Runs the statement with the team's group. */
#define ON_TEAM(...)                        \
  team_t *own = team_of(NAME, team);        \
  if (!own) return SHMEMX_ERR_INVALID;      \
  group_t group = group_of_team(own, NAME); \
  __VA_ARGS__;                              \
  return 0

static void sync_world(const char *routine) {
  require_initialized(routine);
  huge_pages_catch_up();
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

static strides_t elements(ptrdiff_t dst, ptrdiff_t sst, size_t count, size_t size) {
  return (strides_t){stride_in_bytes(dst, size), stride_in_bytes(sst, size), size, count};
}

/* clang-format off */
#define MOVES(T, N, S, size) \
  TYPED(SHMEMI_ON_TEAM, T, N, _collect##S, ON_TEAM(collect(group, dest, source, bytes_in(nelems, size)))) \
  TYPED(SHMEMI_ON_TEAM, T, N, _fcollect##S, ON_TEAM(fcollect(group, dest, source, bytes_in(nelems, size)))) \
  TYPED(SHMEMI_ON_TEAM, T, N, _alltoall##S, ON_TEAM(alltoall(group, dest, source, elements(1, 1, nelems, size)))) \
  ROUTINE(int, shmem##N##_broadcast##S, (shmem_team_t team, T *dest, const T *source, size_t nelems, int PE_root)) { \
    ON_TEAM(broadcast(group, dest, source, bytes_in(nelems, size), PE_root, true)); \
  } \
  ROUTINE(int, shmem##N##_alltoalls##S, \
          (shmem_team_t team, T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems)) { \
    ON_TEAM(alltoall(group, dest, source, elements(dst, sst, nelems, size))); \
  }
#define TYPED_MOVES(unused, T, N) MOVES(T, N, , sizeof(T))

#define ON_SET(name, statement, ...) \
  ROUTINE(void, name, (void *dest, const void *source, __VA_ARGS__, SHMEMI_ACTIVE_SET, long *pSync)) { statement; }
#define OLD_MOVES(bits) \
  ON_SET(shmem_broadcast##bits, broadcast(ACTIVE_SET, dest, source, bytes_in(nelems, (bits) / 8), PE_root, false), \
         size_t nelems, int PE_root) \
  ON_SET(shmem_collect##bits, collect(ACTIVE_SET, dest, source, bytes_in(nelems, (bits) / 8)), size_t nelems) \
  ON_SET(shmem_fcollect##bits, fcollect(ACTIVE_SET, dest, source, bytes_in(nelems, (bits) / 8)), size_t nelems) \
  ON_SET(shmem_alltoall##bits, alltoall(ACTIVE_SET, dest, source, elements(1, 1, nelems, (bits) / 8)), size_t nelems) \
  ON_SET(shmem_alltoalls##bits, alltoall(ACTIVE_SET, dest, source, elements(dst, sst, nelems, (bits) / 8)), \
         ptrdiff_t dst, ptrdiff_t sst, size_t nelems)

#define FOLD(T, N, op, name, extent) \
  TYPED(SHMEMI_ON_TEAM, T, N, name, ON_TEAM(fold(group, dest, source, bytes_in(nelems, sizeof(T)), &combine##N##op, extent)))
#define REDUCE(op, T, N) FOLD(T, N, op, op##_reduce, FOLD_ALL)
#define SCANS(unused, T, N) \
  FOLD(T, N, _sum, _sum_inscan, FOLD_INCLUSIVE) FOLD(T, N, _sum, _sum_exscan, FOLD_EXCLUSIVE)
#define TO_ALL(op, T, N) \
  ROUTINE(void, shmem##N##op##_to_all, \
          (T *dest, const T *source, int nreduce, SHMEMI_ACTIVE_SET, T *pWrk, long *pSync)) { \
    (void)pWrk; \
    if (nreduce < 0) job_fail(NAME, "nreduce is %d, and cannot be negative", nreduce); \
    fold(ACTIVE_SET, dest, source, (size_t)nreduce * sizeof(T), &combine##N##op, FOLD_ALL); \
  }

SHMEMI_RMA_TYPES(TYPED_MOVES, )
MOVES(void, , mem, 1)
SHMEMI_OLD_WIDTHS(OLD_MOVES)

SHMEMI_BITWISE_TYPES(REDUCE, _and) SHMEMI_BITWISE_TYPES(REDUCE, _or) SHMEMI_BITWISE_TYPES(REDUCE, _xor)
SHMEMI_RMA_TYPES(REDUCE, _max) SHMEMI_RMA_TYPES(REDUCE, _min)
SHMEMI_ARITHMETIC_TYPES(REDUCE, _sum) SHMEMI_ARITHMETIC_TYPES(REDUCE, _prod)
SHMEMI_ARITHMETIC_TYPES(SCANS, )

SHMEMI_OLD_INTEGERS(TO_ALL, _and) SHMEMI_OLD_INTEGERS(TO_ALL, _or) SHMEMI_OLD_INTEGERS(TO_ALL, _xor)
SHMEMI_OLD_ORDERED(TO_ALL, _max) SHMEMI_OLD_ORDERED(TO_ALL, _min)
SHMEMI_OLD_ARITHMETIC(TO_ALL, _sum) SHMEMI_OLD_ARITHMETIC(TO_ALL, _prod)
    /* clang-format on */
