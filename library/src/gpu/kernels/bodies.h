// What the library's kernels do for calls on streams, and for the host's collectives. The tests'
// stand-in for a GPU runs the same code on the CPU.
#ifndef GPU_KERNELS_BODIES_H
#define GPU_KERNELS_BODIES_H

// clang-format off
#define SHMEMI_JOB_IS_FILLED_DIRECTLY
#include "gpu/kernels/constant_fold.h"
#include <slabshmem/comm/collectives.h>
// clang-format on

#include "gpu/kernels/kernels.h"

// This block's place in its grid.
struct Grid {
  uint32_t block, blocks;

  SHMEMI_ANYWHERE shmemi_workers_t workers() const {
    shmemi_shape_t shape = shmemi_shape();
    return {block * shape.threads + shape.thread, blocks * shape.threads};
  }
};

SHMEMI_ALWAYS_INLINE void run_stream_call(const gpu_stream_call_t &asked) {
  const shmemi_call_t call = {asked.routine, SHMEMI_BY_BLOCK};
  switch (asked.kind) {
    case STREAM_PUT: shmemi_put(call, asked.remote, asked.buffer, asked.size, asked.pe); break;
    case STREAM_GET: shmemi_get(call, asked.buffer, asked.remote, asked.size, asked.pe); break;
    case STREAM_SIGNAL:
      shmemi_fence(call);
      shmemi_atomic(call, SHMEMI_ASK_POST, asked.remote, asked.atomic, asked.pe);
      break;
    case STREAM_WAIT:
      shmemi_watch_all(call, {true, asked.atomic.width, asked.is_signed, asked.remote, 1, nullptr,
                              asked.comparison, asked.atomic.value, nullptr});
      break;
    case STREAM_QUIET: shmemi_quiet(call); break;
    case STREAM_BARRIER: shmemi_meet(call, asked.team, true); break;
    case STREAM_SYNC: shmemi_meet(call, asked.team, false); break;
  }
}

SHMEMI_ALWAYS_INLINE void run_collective(const gpu_collective_t &launch, Grid grid) {
  const shmemi_call_t call = {launch.routine, SHMEMI_BY_BLOCK};
  const shmemi_collective_t &asked = launch.asked;
  shmemi_team_t team = shmemi_team_of(call, asked.team);
  if (launch.steps == STEPS_ALL && shmemi_collective_try_packets(call, team, asked)) return;

  uint64_t plan = 0;
  if (launch.steps & STEP_BEGIN)
    plan = shmemi_collective_begin(call, asked);
  else if (team.words)
    plan = shmemi_word_load_relaxed(team.words + SHMEMI_TEAM_PLAN, sizeof plan);
  if (launch.steps == STEP_BEGIN && team.words && shmemi_shape().thread == 0)
    shmemi_word_store_relaxed(team.words + SHMEMI_TEAM_PLAN, plan, sizeof plan);

  if (launch.steps & STEP_WORK) shmemi_collective_work(call, grid.workers(), asked, plan);
  if (launch.steps & STEP_END) shmemi_collective_end(call, asked, plan);
  if (launch.steps & STEP_SHIFT && shmemi_needs_shift(asked))
    shmemi_collective_shift(call, grid.workers(), asked);
}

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
SHMEMI_ALWAYS_INLINE bool is_still_wanted(const gpu_offload_t &offload) {
  gpu_offload_counts_t *counts = offload.counts;
  if (shmemi_fetch_add_acquire(&counts->started, 1) == offload.earlier_blocks) {
    shmemi_word_store_relaxed(&offload.signals->started, offload.serial, 8);
#ifdef SHMEMI_ON_CUDA
    __threadfence_system();  // only this fence keeps a store before a later load
#else
    shmemi_system_fence();
#endif
    bool is_wanted = shmemi_word_load_relaxed(&offload.signals->withdrawn, 8) != offload.serial;
    shmemi_store_relaxed(&counts->verdict, offload.serial * 2 + is_wanted);
    return is_wanted;
  }
  uint64_t verdict;
  while ((verdict = shmemi_load_relaxed(&counts->verdict)) / 2 != offload.serial) shmemi_pause();
  return verdict % 2;
}

SHMEMI_ALWAYS_INLINE void run_offload(const gpu_offload_t &offload, Grid grid) {
  bool is_wanted =
      shmemi_scope_share(SHMEMI_BY_BLOCK, shmemi_shape().thread == 0 && is_still_wanted(offload));
  if (is_wanted && offload.copies.count) run_copies(offload.copies, grid);
  if (is_wanted && !offload.copies.count) shmemi_reduce_mapped(grid.workers(), offload.share);
  if (!shmemi_scope_leads(SHMEMI_BY_BLOCK)) return;
  shmemi_fence_release();
  if (shmemi_fetch_add_acquire(&offload.counts->finished, 1) + 1 !=
      offload.earlier_blocks + grid.blocks)
    return;
  shmemi_system_fence();
  shmemi_word_store_relaxed(&offload.signals->verdict, offload.serial * 2 + is_wanted, 8);
}

#endif
