/* Reductions and scans. They combine in a fixed order, so every PE gets the same bits. */
#include <slabshmem/arch/portable.h>

#include "collectives/across_nodes.h"
#include "collectives/collectives.h"
#include "collectives/fetches.h"
#include "gpu/offload.h"

/* A block stays in the first-level cache, and holds whole elements of every type. */
enum { BLOCK = 8192, LINE = 64 };

static void fold_carried(group_t group, shmemi_reduction_t whole, const combine_t *combine) {
  alignas(16) char total[MOST_WIDENING * BARRIER_PAYLOAD_BYTES] = {0};
  alignas(16) char more[BARRIER_PAYLOAD_BYTES];
  int end = whole.delivery == SHMEMI_TO_ALL ? group.members.size
                                            : group.rank + (whole.delivery == SHMEMI_INCLUSIVE);
  group_carry(group, whole.source, whole.size);
  for (int rank = 0; rank < end; rank++) {
    memcpy(more, team_gathered(group.team, rank), BARRIER_PAYLOAD_BYTES);
    combine_accumulate(combine, total, more, whole.size, rank == 0);
  }
  if (whole.size)
    rma_copy(group.call.routine, whole.dest, combine_result(combine, total, more, whole.size),
             whole.size);
}

/* The share has BLOCK bytes at most. Only types that need no widening have scans. */
static void fold_block(const char *routine, shmemi_reduction_t share, const combine_t *combine) {
  size_t size = share.size;
  alignas(LINE) char total[MOST_WIDENING * BLOCK];
  alignas(LINE) char fetched[BLOCK];
  if (share.delivery == SHMEMI_EXCLUSIVE) memset(total, 0, size);

  for (int rank = 0; rank < share.members.size; rank++) {
    int pe = members_pe(share.members, rank);
    const void *more = rma_view(routine, share.source, size, pe);
    if (!more || share.delivery == SHMEMI_EXCLUSIVE) {
      rma_get(routine, fetched, share.source, size, pe);
      more = fetched;
    }
    if (share.delivery == SHMEMI_EXCLUSIVE) rma_put(routine, share.dest, total, size, pe);
    combine_accumulate(combine, total, more, size, rank == 0);
    if (share.delivery == SHMEMI_INCLUSIVE) rma_put(routine, share.dest, total, size, pe);
  }
  const void *result = combine_result(combine, total, fetched, size);
  if (share.delivery == SHMEMI_TO_SELF) rma_put(routine, share.dest, result, size, node.pe);
  for (int rank = 0; share.delivery == SHMEMI_TO_ALL && rank < share.members.size; rank++)
    rma_put(routine, share.dest, result, size, members_pe(share.members, rank));
}

void fold_share(const char *routine, shmemi_reduction_t share, const combine_t *combine) {
  shmemi_reduction_t block = share;
  for (size_t done = 0; done < share.size; done += BLOCK) {
    block.dest = share.dest + done;
    block.source = share.source + done;
    block.size = shmemi_min(BLOCK, share.size - done);
    fold_block(routine, block, combine);
  }
}

static bool is_mapped_on_gpu(const char *routine, const void *address, size_t size, int pe) {
  place_t place = rma_locate(routine, address, size, pe, ACCESS_READ);
  return place.address && place.segment->memory == SHMEMX_MEM_DEVICE;
}

static bool suits_gpu(const char *routine, shmemi_reduction_t share) {
  if (buffers_are_plain() || !share.size || share.fold.number == SHMEMI_HOST_ONLY ||
      ((uintptr_t)share.dest | (uintptr_t)share.source) % share.fold.width)
    return false;
  for (int rank = 0; rank < share.members.size; rank++) {
    int pe = members_pe(share.members, rank);
    if (!is_mapped_on_gpu(routine, share.source, share.size, pe) ||
        !is_mapped_on_gpu(routine, share.dest, share.size, pe))
      return false;
  }
  return true;
}

void fold(group_t group, void *dest, const void *source, size_t size, const combine_t *combine,
          shmemi_delivery_t delivery) {
  const char *routine = group.call.routine;
  shmemi_reduction_t whole = {dest, source, size, group.members, delivery, combine->fold};
  group.call.kind = delivery <= SHMEMI_TO_SELF ? CALL_REDUCE : CALL_SCAN;
  group.call.arguments = (uint32_t)digest_add(digest_add(delivery, combine->fold.op), size);
  if (delivery == SHMEMI_TO_ALL && group_spans_nodes(group)) {
    reduce_across(group, dest, source, size, combine);
    return;
  }
  if (delivery != SHMEMI_TO_SELF && size <= BARRIER_PAYLOAD_BYTES && group_carries(group, size)) {
    fold_carried(group, whole, combine);
    return;
  }
  if (size) rma_locate(routine, dest, size, node.pe, ACCESS_WRITE);

  shmemi_reduction_t share = size ? shmemi_share_of(whole, group.rank) : whole;
  rma_settle(routine, PENDING_GPU); /* a kernel would not wait for this PE's staged puts */
  group_sync(group);
  if (!suits_gpu(routine, share) || !offload_reduction(share)) fold_share(routine, share, combine);
  rma_complete(routine);
  group_sync(group);
  if (delivery == SHMEMI_TO_SELF && share.dest != dest)
    fetch_now(routine, dest, share.dest, size, node.pe);
}
