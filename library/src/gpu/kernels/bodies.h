// What the library's kernels do for calls on streams, and for the host's collectives. The tests'
// stand-in for a GPU runs the same code on the CPU.
#ifndef GPU_KERNELS_BODIES_H
#define GPU_KERNELS_BODIES_H

// clang-format off
#define SHMEMI_JOB_IS_FILLED_DIRECTLY
#include "gpu/kernels/constant_reducer.h"
#include <slabshmem/collectives/reduce.h>
#include <slabshmem/comm/waits.h>
#include <slabshmem/slab/upkeep.h>
// clang-format on

#include "gpu/kernels/grid.h"
#include "gpu/kernels/kernels.h"
#ifdef SHMEMI_IN_KERNEL
#include "gpu/kernels/collective/kernel.h"
#endif

SHMEMI_ALWAYS_INLINE void run_atomic(gpu_atomic_t request) {
  gpu_atomic_state_t *state = request.state;
  const atomic_t claim = {request.serial, request.serial - 1, SHMEMI_ATOMIC_COMPARE_SWAP, 8};
  if (request.is_raced && shmemi_atomic_apply(&state->claimed, claim) != claim.expected) return;
  state->before = shmemi_atomic_apply_anywhere(request.word, request.atomic);
  shmemi_system_fence();
  shmemi_atomic_apply(&state->done, atomic_t{request.serial, 0, SHMEMI_ATOMIC_SET, 8});
}

SHMEMI_ALWAYS_INLINE void run_stream_call(const gpu_stream_call_t &args) {
  const shmemi_call_t call = {args.routine, SHMEMI_BY_BLOCK};
  await_earlier_kernel();
  switch (args.kind) {
    case STREAM_PUT: shmemi_put(call, args.remote, args.buffer, args.size, args.pe); break;
    case STREAM_GET: shmemi_get(call, args.buffer, args.remote, args.size, args.pe); break;
    case STREAM_SIGNAL:
      shmemi_fence(call);
      shmemi_atomic(call, SHMEMI_ASK_POST, args.remote, args.atomic, args.pe);
      break;
    case STREAM_WAIT:
      shmemi_watch_all(call, {true, args.atomic.width, args.is_signed, args.remote, 1, nullptr,
                              args.comparison, args.atomic.value, nullptr});
      break;
    case STREAM_QUIET: shmemi_quiet(call); break;
  }
}

#ifdef SHMEMI_IN_KERNEL
template <gpu_kernel_t KERNEL>
SHMEMI_ALWAYS_INLINE void run_collective(const gpu_collective_t &launch, Grid grid,
                                         Shared &shared) {
  const Block block = {launch, shared, grid};
  await_earlier_kernel();
  if constexpr (KERNEL == GPU_SMALL_COLLECTIVE) run_small_collective(block);
  if constexpr (KERNEL == GPU_DIRECT_COLLECTIVE) run_direct_collective(block);
  if constexpr (KERNEL == GPU_STAGED_COLLECTIVE) run_staged_collective(block);
}
#endif

// The blocks are dealt out to the copies in turn.
SHMEMI_ALWAYS_INLINE void run_copies(const gpu_copies_t &copies, Grid grid) {
  const gpu_copy_t &copy = copies.list[grid.block % copies.count];
  shmemi_workers_t workers = Grid{grid.block / copies.count, grid.blocks / copies.count}.workers();
  if (copies.repeats == 1) {
    shmemi_move(workers, copy.dest, copy.source, copy.size, true);
    return;
  }
  for (auto i = static_cast<ptrdiff_t>(workers.rank); i < copies.repeats; i += workers.count)
    shmemi_move_payload(copy.dest + i * copies.dest_stride, copy.source + i * copies.source_stride,
                        static_cast<uint32_t>(copy.size), true);
}

// The first block to start decides for all. It announces itself and then looks for a withdrawal,
// while the host does the reverse, so at least one of the two sees the other.
SHMEMI_ALWAYS_INLINE bool is_still_wanted(const gpu_offload_t &offload, Grid grid) {
  gpu_offload_counts_t *counts = offload.counts;
  if (grid.blocks == 1 || shmemi_fetch_add_acquire(&counts->started, 1) == offload.earlier_blocks) {
    shmemi_word_store_relaxed(&offload.signals->started, offload.serial, 8);
    shmemi_full_fence();
    bool is_wanted = shmemi_word_load_relaxed(&offload.signals->withdrawn, 8) != offload.serial;
    shmemi_store_relaxed(&counts->result, offload.serial * 2 + is_wanted);
    return is_wanted;
  }
  uint64_t result;
  while ((result = shmemi_load_relaxed(&counts->result)) / 2 != offload.serial) shmemi_pause();
  return result % 2;
}

SHMEMI_ALWAYS_INLINE void run_offload(const gpu_offload_t &offload, Grid grid) {
  bool is_wanted = shmemi_scope_share(SHMEMI_BY_BLOCK,
                                      shmemi_shape().thread == 0 && is_still_wanted(offload, grid));
  if (is_wanted && offload.copies.count) run_copies(offload.copies, grid);
  if (is_wanted && !offload.copies.count) shmemi_reduce_mapped(grid.workers(), offload.share);
  if (!shmemi_scope_leads(SHMEMI_BY_BLOCK)) return;
  if (grid.blocks > 1) {
    shmemi_fence_release();
    if (shmemi_fetch_add_acquire(&offload.counts->finished, 1) + 1 !=
        offload.earlier_blocks + grid.blocks)
      return;
  }
  shmemi_system_fence();
  shmemi_word_store_relaxed(&offload.signals->result, offload.serial * 2 + is_wanted, 8);
}

#endif
