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

ALWAYS_INLINE void sync_world(const char *routine, bool completes) {
  RANGE(routine, 0);
  if (completes) rma_complete(routine);
  require_initialized(routine);
  team_sync(team_world, (call_t){routine, CALL_BARRIER, 0});
}

ALWAYS_INLINE void sync_group(group_t group, bool completes) {
  RANGE(group.call.routine, 0);
  if (completes) rma_complete(group.call.routine);
  group_sync(group);
}

ROUTINE(void, shmem_barrier_all, (void)) { sync_world(NAME, true); }
ROUTINE(void, shmem_sync_all, (void)) { sync_world(NAME, false); }
ROUTINE(int, shmem_team_sync, (shmem_team_t team)) { ON_TEAM(sync_group(group, false)); }
ROUTINE(void, shmem_sync, (SHMEMI_ACTIVE_SET, long *pSync)) { sync_group(ACTIVE_SET, false); }
ROUTINE(void, shmem_barrier, (SHMEMI_ACTIVE_SET, long *pSync)) { sync_group(ACTIVE_SET, true); }

static void run(group_t group, shmemi_collective_kind_t kind, void *dest, const void *source,
                size_t size, const combine_t *combine) {
  shmemi_collective_t args = shmemi_collective(kind, NULL, dest, source, size);
  collective(group, &args, combine);
}

/* A root that is not to get the data works in place. */
static void broadcast(group_t group, void *dest, const void *source, size_t size, int root,
                      bool updates_root) {
  shmemi_collective_t args = shmemi_collective(SHMEMI_BROADCAST, NULL, dest, source, size);
  require_root(group.call.routine, root, group.members.size);
  args.root = root;
  if (group.rank == root && !updates_root) args.dest = (char *)source;
  collective(group, &args, NULL);
}

static void alltoalls(group_t group, void *dest, const void *source, ptrdiff_t dst, ptrdiff_t sst,
                      size_t count, uint8_t width) {
  shmemi_collective_t args =
      shmemi_collective(SHMEMI_ALLTOALLS, NULL, dest, source, bytes_in(count, width));
  args.reducer.width = width;
  args.dest_stride = dst;
  args.source_stride = sst;
  collective(group, &args, NULL);
}

int shmemi_collective_on_host(const char *routine, const shmemi_collective_t *args) {
  team_t *own = team_of(routine, args->team);
  if (!own) return SHMEMX_ERR_INVALID;
  TEAM_ENTER(own, routine);
  if (args->kind == SHMEMI_BROADCAST) require_root(routine, args->root, own->members.size);
  return collective_on_any_memory(own, routine, args);
}

int shmemx_alltoallvmem(shmem_team_t team, void *dest, size_t capacity, size_t *received,
                        const void *source, const size_t *sizes) {
  team_t *own = team_of(__func__, team);
  if (!own) return SHMEMX_ERR_INVALID;
  TEAM_ENTER(own, __func__);
  shmemi_collective_t args = shmemi_collective(SHMEMI_ALLTOALLV, team, dest, source, capacity);
  args.received = received;
  args.sizes = sizes;
  return report_once(own, __func__, collective(group_of_team(own, __func__), &args, NULL));
}

/* clang-format off */
#define STANDARD(N, op, parameters) ROUTINE(int, shmem##N##op, parameters)
#define EXTENSION(N, op, parameters) int shmemx##N##op parameters
#define COLLECTIVE(DEFINE, T, N, op, statement, ...) \
  DEFINE(N, op, (shmem_team_t team, T *dest, const T *source, __VA_ARGS__)) { ON_TEAM(statement); }
#define MOVES(DEFINE, T, N, S, size) \
  COLLECTIVE(DEFINE, T, N, _collect##S, run(group, SHMEMI_COLLECT, dest, source, bytes_in(nelems, size), NULL), size_t nelems) \
  COLLECTIVE(DEFINE, T, N, _fcollect##S, run(group, SHMEMI_FCOLLECT, dest, source, bytes_in(nelems, size), NULL), size_t nelems) \
  COLLECTIVE(DEFINE, T, N, _alltoall##S, run(group, SHMEMI_ALLTOALL, dest, source, bytes_in(nelems, size), NULL), size_t nelems) \
  COLLECTIVE(DEFINE, T, N, _alltoalls##S, alltoalls(group, dest, source, dst, sst, nelems, size), \
             ptrdiff_t dst, ptrdiff_t sst, size_t nelems) \
  COLLECTIVE(DEFINE, T, N, _broadcast##S, broadcast(group, dest, source, bytes_in(nelems, size), PE_root, true), \
             size_t nelems, int PE_root)
#define TYPED_MOVES(DEFINE, T, N) MOVES(DEFINE, T, N, , sizeof(T))

#define ON_SET(name, statement, ...) \
  ROUTINE(void, name, (void *dest, const void *source, __VA_ARGS__, SHMEMI_ACTIVE_SET, long *pSync)) { statement; }
#define OLD_MOVES(bits) \
  ON_SET(shmem_broadcast##bits, broadcast(ACTIVE_SET, dest, source, bytes_in(nelems, (bits) / 8), PE_root, false), \
         size_t nelems, int PE_root) \
  ON_SET(shmem_collect##bits, run(ACTIVE_SET, SHMEMI_COLLECT, dest, source, bytes_in(nelems, (bits) / 8), NULL), size_t nelems) \
  ON_SET(shmem_fcollect##bits, run(ACTIVE_SET, SHMEMI_FCOLLECT, dest, source, bytes_in(nelems, (bits) / 8), NULL), size_t nelems) \
  ON_SET(shmem_alltoall##bits, run(ACTIVE_SET, SHMEMI_ALLTOALL, dest, source, bytes_in(nelems, (bits) / 8), NULL), size_t nelems) \
  ON_SET(shmem_alltoalls##bits, alltoalls(ACTIVE_SET, dest, source, dst, sst, nelems, (bits) / 8), \
         ptrdiff_t dst, ptrdiff_t sst, size_t nelems)

#define REDUCER(DEFINE, T, N, op, name, kind) \
  COLLECTIVE(DEFINE, T, N, name, run(group, kind, dest, source, bytes_in(nelems, sizeof(T)), &combine##N##op), size_t nelems)
#define REDUCTIONS(DEFINE, op, T, N) \
  REDUCER(DEFINE, T, N, op, op##_reduce, SHMEMI_REDUCE) REDUCER(EXTENSION, T, N, op, op##_reduce_scatter, SHMEMI_REDUCE_SCATTER)
#define REDUCE(op, T, N) REDUCTIONS(STANDARD, op, T, N)
#define REDUCE_HALVES(op, T, N) REDUCTIONS(EXTENSION, op, T, N)
#define SCANS(unused, T, N) \
  REDUCER(STANDARD, T, N, _sum, _sum_inscan, SHMEMI_INSCAN) REDUCER(STANDARD, T, N, _sum, _sum_exscan, SHMEMI_EXSCAN)
#define TO_ALL(op, T, N) \
  ROUTINE(void, shmem##N##op##_to_all, \
          (T *dest, const T *source, int nreduce, SHMEMI_ACTIVE_SET, T *pWrk, long *pSync)) { \
    (void)pWrk; \
    if (nreduce < 0) job_fail(NAME, "nreduce is %d, and cannot be negative", nreduce); \
    run(ACTIVE_SET, SHMEMI_REDUCE, dest, source, (size_t)nreduce * sizeof(T), &combine##N##op); \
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
