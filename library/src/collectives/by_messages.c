/* Picks the algorithm of a collective in messages, from what all its PEs have in common. */
#include "collectives/by_messages.h"

#include <stdio.h>

#include "collectives/shared_cells.h"
#include "process/ending.h"
#include "team/barrier.h"

/* From this size for one PE, a barrier costs less than copies into envelopes and out of them. */
enum { LEAST_WITHOUT_ENVELOPES = 256 << 10 };
/* Up to these sizes, more bytes cost less than more messages. */
enum {
  MOST_GATHERED_TO_REDUCE = 8 << 10,    /* from all PEs together */
  MOST_GATHERED_BY_DOUBLING = 16 << 10, /* from each */
  MOST_SWAPPED_BY_DOUBLING = 1 << 10    /* from each to each */
};

typedef struct {
  uint64_t call, digest;
  int pe, pe_with_digest;
  char routine[SHMEMI_ROUTINE_BYTES];
} kernel_call_t;

/* A dissemination barrier, which is how every call of a kernel begins. */
static void compare_kernels_calls(exchange_t *exchange) {
  call_t call = exchange->call;
  kernel_call_t own = {call_identity(call), exchange->caller->digest, node.pe, node.pe};
  snprintf(own.routine, sizeof own.routine, "%s", call.routine);
  ROOM(room, exchange->caller, 2 * sizeof own);
  const kernel_call_t *other = (kernel_call_t *)(void *)room + 1;
  for (int distance = 1; distance < exchange->size; distance *= 2) {
    memcpy(room, &own, sizeof own);
    exchange_send(exchange, rank_after(exchange, -distance), own_buffer(room), sizeof own);
    exchange_receive(exchange, rank_after(exchange, distance), own_buffer(other), sizeof own);
    exchange_finish(exchange);
    if (other->call != own.call)
      job_fail(call.routine,
               "the PEs differ: PE %d has called %s%s; all PEs of a team must make the same "
               "collective calls",
               other->pe, other->routine,
               strcmp(other->routine, own.routine) ? " instead" : " with other arguments");
    if (own.digest && other->digest && own.digest != other->digest)
      job_fail(call.routine,
               "the PEs differ: PE %d and PE %d are in different captured graphs, or only one "
               "replays a graph; "
               "all PEs of a team must capture and replay the same calls in the same order",
               own.pe_with_digest, other->pe_with_digest);
    if (own.digest) continue;
    own.digest = other->digest;
    own.pe_with_digest = other->pe_with_digest;
  }
}

static size_t for_all(const exchange_t *exchange, size_t size) {
  size_t total;
  return __builtin_mul_overflow(size, exchange->size, &total) ? SIZE_MAX : total;
}

/* A call's two buffers. */
typedef struct {
  buffer_t dest, source;
  char *copy; /* of a source that the call would otherwise overwrite too early */
} operands_t;

static void release(operands_t *operands) {
  buffer_complete(operands->dest);
  room_give_back(operands->copy);
}

#define OPERANDS(...) \
  __attribute__((cleanup(release))) operands_t operands = operands_of(__VA_ARGS__)

/* A large call begins with a barrier here. */
static operands_t operands_of(exchange_t *exchange, const shmemi_collective_t *args, size_t written,
                              size_t given, bool is_in_place) {
  operands_t operands = {buffer_of(exchange->caller, args->dest, written, ACCESS_WRITE),
                         buffer_of(exchange->caller, args->source, given, ACCESS_READ)};
  if (!exchange->is_agreed && args->size >= LEAST_WITHOUT_ENVELOPES) {
    reach_t reach =
        operands.dest.reach > operands.source.reach ? operands.dest.reach : operands.source.reach;
    exchange->is_all_lent = team_highest(exchange->team, exchange->call, reach) == REACH_NETWORK;
    exchange->is_agreed = true;
  }
  if (is_in_place || !shmemi_overlap(args->dest, written, args->source, given)) return operands;
  operands.copy = room_take(exchange->caller, given);
  buffer_copy(own_buffer(operands.copy), operands.source, given);
  operands.source = own_buffer(operands.copy);
  return operands;
}

static void broadcast_by_messages(exchange_t *exchange, const shmemi_collective_t *args) {
  bool is_root = exchange->rank == args->root;
  bool is_in_place = is_root && args->dest == args->source;
  OPERANDS(exchange, args, is_in_place ? 0 : args->size, is_root ? args->size : 0, false);
  broadcast_in_tree(exchange, is_in_place ? operands.source : operands.dest, operands.source,
                    args->size, args->root);
}

static void gather_large(exchange_t *exchange, blocks_t dest, buffer_t source) {
  exchange_compare(exchange, SHIFTS);
  if (is_one_group(exchange))
    alltoall_in_pairs(exchange, dest, (blocks_t){source, 0, block_size(dest, exchange->rank)});
  else
    gather_in_ring(exchange, dest, source);
}

static void fcollect_by_messages(exchange_t *exchange, const shmemi_collective_t *args) {
  size_t size = args->size;
  OPERANDS(exchange, args, for_all(exchange, size), size,
           (uintptr_t)args->source - (uintptr_t)args->dest == (size_t)exchange->rank * size);
  if (through_shared_cells(exchange, args, operands.dest, operands.source, NULL)) return;
  if (size <= MOST_GATHERED_BY_DOUBLING)
    gather_by_doubling(exchange, operands.dest, operands.source, size);
  else
    gather_large(exchange, (blocks_t){operands.dest, size, size}, operands.source);
}

/* Turns the sizes that follow starts[0] into where their blocks end. A sum that overflows gives a
 * size that no check lets pass. */
static size_t add_up(size_t *starts, int count) {
  starts[0] = 0;
  for (int i = 0; i < count; i++)
    if (__builtin_add_overflow(starts[i], starts[i + 1], &starts[i + 1])) starts[i + 1] = SIZE_MAX;
  return starts[count];
}

static void collect_by_messages(exchange_t *exchange, const shmemi_collective_t *args) {
  ROOM(room, exchange->caller, ((size_t)exchange->size + 1) * sizeof(size_t));
  size_t *starts = (size_t *)(void *)room;
  size_t largest = 0;
  gather_by_doubling(exchange, own_buffer(starts + 1), own_buffer(&args->size), sizeof(size_t));
  exchange->is_agreed = true; /* this PE has heard from all */
  for (int rank = 0; rank < exchange->size; rank++) largest = shmemi_max(largest, starts[rank + 1]);
  size_t total = add_up(starts, exchange->size);
  OPERANDS(exchange, args, total, args->size,
           (uintptr_t)args->source - (uintptr_t)args->dest == starts[exchange->rank]);
  blocks_t dest = {operands.dest, .starts = starts};
  if (largest > MOST_GATHERED_BY_DOUBLING ||
      for_all(exchange, largest) / 4 > total + MOST_GATHERED_BY_DOUBLING) {
    gather_large(exchange, dest, operands.source);
  } else if (total) { /* padding makes all blocks alike */
    ROOM(padded, exchange->caller, for_all(exchange, largest));
    memset(padded, 0, largest);
    buffer_copy(own_buffer(padded), operands.source, args->size);
    gather_by_doubling(exchange, own_buffer(padded), own_buffer(padded), largest);
    for (int rank = 1; rank < exchange->size; rank++)
      memmove(padded + starts[rank], padded + (size_t)rank * largest, block_size(dest, rank));
    buffer_copy(operands.dest, own_buffer(padded), total);
  }
}

static void swap_blocks(exchange_t *exchange, buffer_t dest, buffer_t source, size_t size) {
  if (size <= MOST_SWAPPED_BY_DOUBLING && exchange->team->leaders) {
    alltoall_by_doubling(exchange, dest, source, size);
    return;
  }
  exchange_compare(exchange, SHIFTS);
  alltoall_in_pairs(exchange, (blocks_t){dest, size, size}, (blocks_t){source, size, size});
}

static void alltoall_by_messages(exchange_t *exchange, const shmemi_collective_t *args) {
  size_t total = for_all(exchange, args->size);
  OPERANDS(exchange, args, total, total, false);
  swap_blocks(exchange, operands.dest, operands.source, args->size);
}

/* The buffer of `count` elements that start at `first`. */
static buffer_t strided_buffer(const exchange_t *exchange, const char *first, ptrdiff_t stride,
                               size_t count, size_t width, access_t access) {
  span_t span = span_of(first, stride, count, width);
  buffer_t buffer = buffer_of(exchange->caller, span.start, span.size, access);
  buffer.bytes = (char *)first;
  return buffer;
}

static void alltoalls_by_messages(exchange_t *exchange, const shmemi_collective_t *args) {
  ptrdiff_t width = args->reducer.width;
  size_t total = for_all(exchange, args->size);
  strides_t in = {width, args->source_stride * width, (size_t)width, total / (size_t)width};
  strides_t out = {args->dest_stride * width, width, in.size, in.count};
  buffer_t source =
      strided_buffer(exchange, args->source, in.source_stride, in.count, in.size, ACCESS_READ);
  buffer_t dest =
      strided_buffer(exchange, args->dest, out.dest_stride, in.count, in.size, ACCESS_WRITE);
  ROOM(leaving, exchange->caller, total);
  ROOM(coming, exchange->caller, total);
  buffer_copy_strided(own_buffer(leaving), source, in);
  swap_blocks(exchange, own_buffer(coming), own_buffer(leaving), args->size);
  buffer_copy_strided(dest, own_buffer(coming), out);
  buffer_complete(dest);
}

/* The status of the first PE whose capacity is too small, or 0. */
static int agree_on_capacity(exchange_t *exchange, size_t total, size_t capacity) {
  long own = total > capacity ? exchange->rank : exchange->size;
  long first = own;
  size_t sizes[] = {total, capacity};
  reduce_in_lanes(
      exchange, (reduction_t){own_buffer(&first), own_buffer(&own), sizeof own, &combine_long_min});
  if (first == exchange->size) return SHMEMX_SUCCESS;
  broadcast_in_tree(exchange, own_buffer(sizes), own_buffer(sizes), sizeof sizes, (int)first);
  char where[32] = "";
  if (first != exchange->rank)
    snprintf(where, sizeof where, "on PE %d: ", team_pe(exchange->team, (int)first));
  return fail_because(SHMEMX_ERR_NO_MEMORY, "%s%zu bytes would arrive, and the capacity is %zu",
                      where, sizes[0], sizes[1]);
}

static int alltoallv_by_messages(exchange_t *exchange, const shmemi_collective_t *args) {
  size_t count = (size_t)exchange->size;
  size_t row = count * sizeof(size_t);
  ROOM(room, exchange->caller, 3 * row + 2 * sizeof(size_t));
  size_t *leaving = (size_t *)(void *)room;
  size_t *coming = leaving + count + 1;
  size_t *parts = coming + count + 1;
  buffer_t received = buffer_of(exchange->caller, args->received, row, ACCESS_WRITE);
  buffer_copy(own_buffer(leaving + 1), buffer_of(exchange->caller, args->sizes, row, ACCESS_READ),
              row);
  swap_blocks(exchange, own_buffer(parts), own_buffer(leaving + 1), sizeof(size_t));
  exchange->is_agreed = true; /* this PE has heard from all */
  memcpy(coming + 1, parts, row);
  size_t total = add_up(coming, exchange->size);
  int status = agree_on_capacity(exchange, total, args->size);
  if (status) {
    memset(parts, 0xff, row);
  } else {
    if (shmemi_overlap(args->dest, total, args->received, row))
      job_fail(exchange->call.routine, "dest overlaps the array of received sizes");
    OPERANDS(exchange, args, total, add_up(leaving, exchange->size), false);
    alltoall_in_pairs(exchange, (blocks_t){operands.dest, .starts = coming},
                      (blocks_t){operands.source, .starts = leaving});
  }
  buffer_copy(received, own_buffer(parts), row);
  buffer_complete(received);
  return status;
}

static void reduce_by_messages(exchange_t *exchange, const shmemi_collective_t *args,
                               const combine_t *combine) {
  shmemi_reduction_t whole = shmemi_reduction_of(*args, exchange->team->members);
  bool scatters = whole.delivery == SHMEMI_TO_SELF;
  size_t given = scatters ? for_all(exchange, args->size) : args->size;
  OPERANDS(exchange, args, args->size, given,
           shmemi_overlap_is_usual(whole, given, exchange->rank));
  if (through_shared_cells(exchange, args, operands.dest, operands.source, combine)) return;
  reduction_t reduction = {operands.dest, operands.source, args->size, combine, whole.delivery};
  if (for_all(exchange, given) <= MOST_GATHERED_TO_REDUCE)
    reduce_after_gathering(exchange, reduction);
  else if (whole.delivery == SHMEMI_TO_ALL || (scatters && is_one_group(exchange)))
    reduce_in_lanes(exchange, reduction);
  else if (scatters)
    reduce_and_pick(exchange, reduction);
  else if (!exchange->team->leaders || exchange->size <= RADIX ||
           given / STAGE_BYTES >= (size_t)exchange->size / 4)
    scan_in_chain(exchange, reduction);
  else
    scan_by_doubling(exchange, reduction);
}

int collective_by_messages(team_t *team, call_t call, const caller_t *caller,
                           const shmemi_collective_t *args, const combine_t *combine) {
  exchange_t exchange = {team, team->rank, team->members.size, call, caller};
  wait_set_routine(call.routine);
  if (caller->copy) {
    exchange.is_agreed = true;
    compare_kernels_calls(&exchange);
  }
  if (args->kind == SHMEMI_ALLTOALLV) return alltoallv_by_messages(&exchange, args);
  if (args->kind == SHMEMI_COLLECT) {
    collect_by_messages(&exchange, args);
    return SHMEMX_SUCCESS;
  }
  if (!args->size) {
    if (!exchange.is_agreed) team_sync(team, call);
    return SHMEMX_SUCCESS;
  }
  switch (args->kind) {
    case SHMEMI_BROADCAST: broadcast_by_messages(&exchange, args); break;
    case SHMEMI_FCOLLECT: fcollect_by_messages(&exchange, args); break;
    case SHMEMI_ALLTOALL: alltoall_by_messages(&exchange, args); break;
    case SHMEMI_ALLTOALLS: alltoalls_by_messages(&exchange, args); break;
    default: reduce_by_messages(&exchange, args, combine);
  }
  return SHMEMX_SUCCESS;
}
