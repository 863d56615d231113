/* Names a collective call, and hands it to the algorithm that its size and team call for. */
#include "collectives/collectives.h"

#include "base/ranges.h"
#include "collectives/by_messages.h"
#include "collectives/direct.h"
#include "process/ending.h"

static bool is_strided(const shmemi_collective_t *args) {
  return args->kind == SHMEMI_ALLTOALLS && args->size &&
         (args->dest_stride != 1 || args->source_stride != 1);
}

static shmemi_collective_kind_t plain_kind(const shmemi_collective_t *args) {
  return args->kind == SHMEMI_ALLTOALLS && !is_strided(args) ? SHMEMI_ALLTOALL : args->kind;
}

/* Digests what must be equal on all PEs. They read each other's source by their own stride. */
ALWAYS_INLINE call_t name_call(const char *routine, const shmemi_collective_t *args,
                               const combine_t *combine) {
  static const call_kind_t kinds[] = {
      [SHMEMI_BROADCAST] = CALL_BROADCAST, [SHMEMI_FCOLLECT] = CALL_COLLECT,
      [SHMEMI_COLLECT] = CALL_COLLECT,     [SHMEMI_ALLTOALL] = CALL_ALLTOALL,
      [SHMEMI_ALLTOALLS] = CALL_ALLTOALL,  [SHMEMI_ALLTOALLV] = CALL_ALLTOALL,
      [SHMEMI_REDUCE] = CALL_REDUCE,       [SHMEMI_REDUCE_SCATTER] = CALL_REDUCE,
      [SHMEMI_INSCAN] = CALL_SCAN,         [SHMEMI_EXSCAN] = CALL_SCAN};
  shmemi_collective_kind_t kind = plain_kind(args);
  size_t size = kind == SHMEMI_COLLECT || kind == SHMEMI_ALLTOALLV ? 0 : args->size;
  uint64_t detail = 0;
  if (combine)
    detail = size ? shmemi_reducer_signature(combine->reducer) : combine->reducer.op;
  else if (kind == SHMEMI_BROADCAST)
    detail = (uint64_t)args->root;
  else if (kind == SHMEMI_ALLTOALLS && args->source_stride != 1)
    detail = digest_add(args->reducer.width, (uint64_t)args->source_stride);
  return (call_t){routine, kinds[kind], (uint32_t)digest_add(digest_add(kind, size), detail)};
}

/* What an alltoall sends to one PE. */
static strides_t strides_of(const char *routine, const shmemi_collective_t *args, int pes) {
  if (!is_strided(args)) return (strides_t){1, 1, 1, args->size};
  size_t width = args->reducer.width;
  ptrdiff_t reach;
  if (__builtin_mul_overflow(args->size, pes, &reach) ||
      __builtin_mul_overflow(reach, args->dest_stride, &(ptrdiff_t){0}) ||
      __builtin_mul_overflow(reach, args->source_stride, &(ptrdiff_t){0}))
    job_fail(routine, "the strides and counts are larger than memory");
  return (strides_t){args->dest_stride * (ptrdiff_t)width, args->source_stride * (ptrdiff_t)width,
                     width, args->size / width};
}

static int run_directly(group_t group, const shmemi_collective_t *args, const combine_t *combine) {
  switch (args->kind) {
    case SHMEMI_BROADCAST:
      broadcast_directly(group, args->dest, args->source, args->size, args->root);
      break;
    case SHMEMI_FCOLLECT:
    case SHMEMI_COLLECT: collect_directly(group, args->dest, args->source, args->size); break;
    case SHMEMI_ALLTOALL:
    case SHMEMI_ALLTOALLS:
      alltoall_directly(group, args->dest, args->source,
                        strides_of(group.call.routine, args, group.members.size));
      break;
    case SHMEMI_ALLTOALLV:
      return alltoallv_directly(group, args->dest, args->size, args->received, args->source,
                                args->sizes);
    default: reduce_directly(group, shmemi_reduction_of(*args, group.members), combine);
  }
  return SHMEMX_SUCCESS;
}

static int run_by_messages(team_t *team, call_t call, caller_t *caller, shmemi_collective_t args,
                           const combine_t *combine) {
  args.kind = plain_kind(&args);
  strides_of(call.routine, &args, team->members.size); /* for its check */
  shelf_borrow(caller);
  int status = collective_by_messages(team, call, caller, &args, combine);
  shelf_return(caller);
  return status;
}

static bool is_private(const void *buffer) { return buffer && !segment_find(buffer); }

static bool has_private_buffer(const shmemi_collective_t *args) {
  return is_private(args->dest) || is_private(args->source) || is_private(args->sizes) ||
         is_private(args->received);
}

ALWAYS_INLINE int run(group_t *group, const shmemi_collective_t *args, const combine_t *combine,
                      bool takes_any_memory) {
  const char *routine = group->call.routine;
  RANGE(routine, args->size);
  group->call = name_call(routine, args, combine);
  shmemi_algorithm_t algorithm = group_algorithm(*group, plain_kind(args), args->size);
  if (algorithm == SHMEMI_IN_BARRIER) {
    if (combine)
      reduce_in_barrier(group, shmemi_reduction_of(*args, group->members), combine);
    else
      move_in_barrier(group, args);
    return SHMEMX_SUCCESS;
  }
  if (algorithm == SHMEMI_DIRECT &&
      !(takes_any_memory && team_highest(group->team, group->call, has_private_buffer(args))))
    return run_directly(*group, args, combine);
  /* Messages could take any source, but then a program would fail only on one node. */
  bool gives =
      args->kind == SHMEMI_BROADCAST ? group->rank == args->root : args->kind != SHMEMI_ALLTOALLV;
  if (!takes_any_memory && gives && args->size > BARRIER_PAYLOAD_BYTES)
    rma_locate(routine, args->source, 0, node.pe, ACCESS_READ);
  return run_by_messages(group->team, group->call, &(caller_t){routine}, *args, combine);
}

int collective(group_t group, const shmemi_collective_t *args, const combine_t *combine) {
  return run(&group, args, combine, false);
}

static const combine_t *combine_of(const char *routine, const shmemi_collective_t *args) {
  if (!shmemi_combines(args->kind)) return NULL;
  const combine_t *combine = combine_for(args->reducer);
  bool has_scans = args->reducer.op == SHMEMI_OP_sum && !shmemi_reducer_widens(args->reducer);
  if (!combine || (args->kind >= SHMEMI_INSCAN && !has_scans))
    job_fail(routine, "this type of element has no such operation");
  return combine;
}

int collective_on_any_memory(team_t *team, const char *routine, const shmemi_collective_t *args) {
  group_t group = group_of_team(team, routine);
  return run(&group, args, combine_of(routine, args), true);
}

int collective_of_kernel(team_t *team, caller_t *kernel, const shmemi_collective_t *args) {
  RANGE(kernel->routine, args->size);
  const combine_t *combine = combine_of(kernel->routine, args);
  shmemi_collective_t named = *args; /* messages are packed, so each PE may have its own strides */
  if (named.kind == SHMEMI_ALLTOALLS) named.kind = SHMEMI_ALLTOALL;
  return run_by_messages(team, name_call(kernel->routine, &named, combine), kernel, *args, combine);
}
