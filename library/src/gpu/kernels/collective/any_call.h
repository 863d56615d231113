// The code that can finish any call, from wherever a kernel's own has found something unusual.
#ifndef GPU_KERNELS_COLLECTIVE_ANY_CALL_H
#define GPU_KERNELS_COLLECTIVE_ANY_CALL_H

#include <slabshmem/collectives/through_host.h>

#include "gpu/kernels/collective/irregular.h"
#include "gpu/kernels/collective/packets.h"
#include "gpu/kernels/collective/staged.h"

enum class Way { NONE, PACKETS, STAGED, DIRECT, HOST };

// After the handshake all PEs have the same flags, and so take the same way.
SHMEMI_ALWAYS_INLINE Way way_for(const gpu_collective_t &launch, uint32_t flags) {
  bool has_scratch = !(flags & HEADER_LACKS_SCRATCH);
  if (has_scratch && launch.packets.is_small) return Way::PACKETS;
  if (!launch.args.size && !gpu_sizes_may_differ(launch.args.kind)) return Way::NONE;
  if (!(flags & HEADER_NEEDS_STAGING)) return Way::DIRECT;
  if (!has_scratch || !launch.staged.chunk) return Way::HOST;
  return launch.packets.row && !(flags & HEADER_IS_IRREGULAR) ? Way::PACKETS : Way::STAGED;
}

SHMEMI_ALWAYS_INLINE void end_call(const Block &block, Way way, uint64_t shares) {
  if (shares && way == Way::DIRECT) {
    report_done(block, shares);
    if (block.leads()) await_done(block);
  }
  return_ticket(block);
}

// How far a block has come.
enum class Stage { NOWHERE, HAS_TICKET, HAS_SENT_HEADER };

SHMEMI_ALWAYS_INLINE void offer_to_self(const Block &block) {
  const gpu_collective_t &launch = block.launch;
  if (block.thread() == 0) {
    block.shared.sources[0] = launch.buffers[0];
    block.shared.dests[0] = launch.buffers[1];
    block.shared.sizes[0] = launch.header.size;
    block.shared.dest_strides[0] = launch.header.dest_stride;
  }
  shmemi_block_sync();
}

// Returns the shares that the block is to do.
SHMEMI_NOINLINE uint64_t finish_handshake(const gpu_collective_t &launch, Grid grid, Shared &shared,
                                          Stage stage) {
  const Block block = {launch, shared, grid};
  if (launch.completes_puts && shmemi_scope_leads(SHMEMI_BY_BLOCK))
    shmemi_complete_requests(block.call());
  if (!launch.channel) {
    offer_to_self(block);
    return shmemi_bit(grid.block);
  }
  if (stage == Stage::NOWHERE) take_ticket(block);
  if (stage != Stage::HAS_SENT_HEADER) {
    if (any_in_block(shared.at_risk)) {
      if (block.thread() == 0)
        shmemi_fault(launch.routine,
                     "two collectives overlap on one team; order the streams that run its graphs, "
                     "or give each a team of its own");
      return 0;
    }
    if (is_time_to_clear(block)) clear_scratch(block);
    if (block.leads()) send_header(block);
  }
  return await_headers(block);
}

SHMEMI_NOINLINE void exchange_any_packets(const Block block, uint32_t share) {
  if (shmemi_combines(block.launch.args.kind))
    exchange_packets<CalledReducer>(block, share);
  else
    exchange_packets<Moves<Batch<2, 1, true>>>(block, share);
}

SHMEMI_NOINLINE void stage_any_call(const Block block, uint32_t share) {
  StagedCall(block, share).run([&](Stretch stretch, uint32_t dests) {
    combine_any_vectors(block, stretch.workers, stretch.end, dests);
  });
}

SHMEMI_NOINLINE void hand_to_host(const gpu_collective_t &launch) {
  shmemi_collective_through_host({launch.routine, SHMEMI_BY_BLOCK}, &launch.args,
                                 launch.header.capture, false);
}

SHMEMI_NOINLINE void finish_call(const gpu_collective_t &launch, Grid grid, Shared &shared,
                                 uint64_t shares, bool has_done_vectors) {
  const Block block = {launch, shared, grid};
  Way way = launch.channel   ? way_for(launch, shared.flags)
            : launch.pes > 1 ? Way::HOST
                             : Way::DIRECT;
  if (way == Way::HOST && shares & 1) hand_to_host(launch);
  if (way == Way::DIRECT && shares && launch.args.kind == SHMEMI_ALLTOALLV) plan_alltoallv(block);
  // The leader alone does what is left after a regular call's last whole vector.
  bool is_regular = launch.channel && !(shared.flags & HEADER_IS_IRREGULAR);
  uint64_t shared_bytes = launch.direct.size - (is_regular ? launch.direct.size % VECTOR : 0);
  // All PEs do their shares in rising order, so no two wait for each other.
  for (uint64_t rest = has_done_vectors ? 0 : shares; rest; rest &= rest - 1) {
    if (way == Way::PACKETS) exchange_any_packets(block, shmemi_lowest_bit(rest));
    if (way == Way::STAGED) stage_any_call(block, shmemi_lowest_bit(rest));
    if (way == Way::DIRECT)
      work_anywhere(block, {shmemi_lowest_bit(rest), grid.blocks}, 0, shared_bytes);
  }
  if (way == Way::DIRECT && shares & 1 && shared_bytes != launch.direct.size)
    work_anywhere(block, {0, 1}, shared_bytes, launch.direct.size);
  if (launch.channel) end_call(block, way, shares);
}

#endif
