/* Reductions and scans. They combine in a fixed order, so every PE gets the same bits. */
#include <slabshmem/arch/portable.h>
#include <stdlib.h>

#include "base/system/os.h"
#include "collectives/direct.h"
#include "collectives/fetches.h"
#include "copy/parallel_copy.h"
#include "gpu/offload.h"
#include "process/ending.h"

/* A block stays in the first-level cache, and holds whole elements of every type. */
enum { BLOCK = 8192, LINE = 64 };

/* A reduction this large comes from main memory. Short steps keep loads and stores under way
 * together, and prefetches keep more loads under way than the hardware would. */
enum { LEAST_STREAMED = 8 << 20, STREAMED_BLOCK = 1024, AHEAD = 16 << 10 };

void reduce_in_barrier(const group_t *group, shmemi_reduction_t whole, const combine_t *combine) {
  alignas(16) char total[MOST_WIDENING * SHMEMI_MOST_REDUCED_IN_BARRIER] = {0};
  alignas(16) char more[SHMEMI_MOST_REDUCED_IN_BARRIER];
  int end = combine_ranks(whole.delivery, group->rank, group->members.size);
  group_carry(*group, whole.source, whole.size);
  for (int rank = 0; rank < end; rank++) {
    memcpy(more, team_gathered(group->team, rank), sizeof more);
    combine_accumulate(combine, total, more, whole.size, rank == 0);
  }
  if (whole.size)
    rma_copy(group->call.routine, whole.dest, combine_result(combine, total, more, whole.size, end),
             whole.size);
}

/* A store that skips the cache need not read dest first. In place, dest has just been read. */
static void deliver(const char *routine, shmemi_reduction_t share, const void *result, int pe,
                    bool streams) {
  if (streams && share.dest != share.source)
    stream_copy((void *)rma_view(routine, share.dest, share.size, pe), result, share.size);
  else
    rma_put(routine, share.dest, result, share.size, pe);
}

/* The share has BLOCK bytes at most. Only types that need no widening have scans. */
static void reduce_block(const char *routine, shmemi_reduction_t share, const combine_t *combine,
                         bool streams) {
  size_t size = share.size;
  alignas(LINE) char total[MOST_WIDENING * BLOCK];
  alignas(LINE) char fetched[BLOCK];
  if (share.delivery == SHMEMI_EXCLUSIVE) memset(total, 0, size);

  for (int rank = 0; rank < share.members.size; rank++) {
    int pe = members_pe(share.members, rank);
    const void *more = rma_view(routine, share.source, size, pe);
    for (size_t at = 0; streams && at < size; at += LINE)
      __builtin_prefetch((const char *)more + AHEAD + at, 0, 2);
    if (!more || share.delivery == SHMEMI_EXCLUSIVE) {
      rma_get(routine, fetched, share.source, size, pe);
      more = fetched;
    }
    if (share.delivery == SHMEMI_EXCLUSIVE) rma_put(routine, share.dest, total, size, pe);
    combine_accumulate(combine, total, more, size, rank == 0);
    if (share.delivery == SHMEMI_INCLUSIVE) rma_put(routine, share.dest, total, size, pe);
  }
  const void *result = combine_result(combine, total, fetched, size, share.members.size);
  if (share.delivery == SHMEMI_TO_SELF) deliver(routine, share, result, node.pe, streams);
  for (int rank = 0; share.delivery == SHMEMI_TO_ALL && rank < share.members.size; rank++)
    deliver(routine, share, result, members_pe(share.members, rank), streams);
}

static bool all_take_route(const char *routine, shmemi_reduction_t share, route_t route) {
  for (int rank = 0; rank < share.members.size; rank++) {
    int pe = members_pe(share.members, rank);
    if (rma_locate(routine, share.source, share.size, pe, ACCESS_READ).route != route ||
        rma_locate(routine, share.dest, share.size, pe, ACCESS_WRITE).route != route)
      return false;
  }
  return true;
}

static void reduce_share(const char *routine, shmemi_reduction_t share, const combine_t *combine) {
  bool streams = share.size * (size_t)share.members.size >= LEAST_STREAMED &&
                 all_take_route(routine, share, ROUTE_CPU);
  size_t step = streams ? STREAMED_BLOCK : BLOCK;
  shmemi_reduction_t block = share;
  for (size_t done = 0; done < share.size; done += step) {
    block.dest = share.dest + done;
    block.source = share.source + done;
    block.size = shmemi_min(step, share.size - done);
    reduce_block(routine, block, combine, streams);
  }
  if (streams) stream_fence();
}

static bool suits_gpu(const char *routine, shmemi_reduction_t share) {
  return !buffers_are_plain() && share.size && share.reducer.number < SHMEMI_LONG_DOUBLE &&
         ((uintptr_t)share.dest | (uintptr_t)share.source) % share.reducer.width == 0 &&
         all_take_route(routine, share, ROUTE_GPU);
}

/* For buffers that differ between PEs, or overlap in an unusual way. The PEs cannot share the work,
 * so each computes all of its own result. */
static void reduce_alone(const offers_t *offers, shmemi_reduction_t whole,
                         const combine_t *combine) {
  group_t group = offers->group;
  const char *routine = group.call.routine;
  alignas(LINE) char total[MOST_WIDENING * BLOCK] = {0};
  alignas(LINE) char fetched[BLOCK];
  size_t start = whole.delivery == SHMEMI_TO_SELF ? (size_t)group.rank * whole.size : 0;
  char *place =
      result_place(routine, whole.dest, whole.size,
                   shmemi_overlap(whole.dest, whole.size, whole.source, offers->own.size));
  int end = whole.size ? combine_ranks(whole.delivery, group.rank, group.members.size) : 0;
  const char **sources = os_calloc((size_t)end + 1, sizeof *sources);
  if (!sources) job_fail(routine, "%s", failure_cause());
  for (int rank = 0; rank < end; rank++) sources[rank] = offered_source(offers, rank) + start;
  for (size_t done = 0; done < whole.size; done += BLOCK) {
    size_t part = shmemi_min(BLOCK, whole.size - done);
    for (int rank = 0; rank < end; rank++) {
      rma_get(routine, fetched, sources[rank] + done, part, group_pe(group, rank));
      combine_accumulate(combine, total, fetched, part, rank == 0);
    }
    rma_copy(routine, place + done,
             combine_result(combine, total, fetched, part, group.members.size), part);
  }
  free(sources);
  offers_withdraw(offers);
  result_deliver(routine, whole.dest, place, whole.size);
}

static void reduce_in_shares(const offers_t *offers, shmemi_reduction_t whole,
                             const combine_t *combine) {
  const char *routine = offers->group.call.routine;
  shmemi_reduction_t share = whole.size ? shmemi_share_of(whole, offers->group.rank) : whole;
  if (!suits_gpu(routine, share) || !offload_reduction(share))
    reduce_share(routine, share, combine);
  offers_withdraw(offers);
  if (whole.delivery == SHMEMI_TO_SELF)
    fetch_now(routine, whole.dest, share.dest, whole.size, node.pe);
}

void reduce_directly(group_t group, shmemi_reduction_t whole, const combine_t *combine) {
  const char *routine = group.call.routine;
  size_t size = whole.size;
  bool scatters = whole.delivery == SHMEMI_TO_SELF;
  whole.reducer = combine->reducer;
  if (size) rma_locate(routine, whole.dest, size, node.pe, ACCESS_WRITE);
  size_t given = scatters ? size * (size_t)group.members.size : size;
  bool is_usual = shmemi_overlap_is_usual(whole, given, group.rank);

  rma_settle(routine, PENDING_GPU); /* a kernel would not wait for this PE's staged puts */
  /* Only a reduce-scatter leaves each PE to write its own dest. */
  offers_t offers =
      offers_compare(group, whole.source, given, size && is_usual && !scatters ? whole.dest : NULL);
  if (!offers.are_equal || !is_usual)
    reduce_alone(&offers, whole, combine);
  else
    reduce_in_shares(&offers, whole, combine);
}
