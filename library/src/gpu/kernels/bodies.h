// What the library's kernels do for calls on streams, and for the host's collectives. The tests'
// stand-in for a GPU runs the same code on the CPU.
#ifndef GPU_KERNELS_BODIES_H
#define GPU_KERNELS_BODIES_H

// clang-format off
#define SHMEMI_JOB_IS_FILLED_DIRECTLY
#include "gpu/kernels/constant_reducer.h"
#include <slabshmem/collectives/alltoallv.h>
#include <slabshmem/slab/upkeep.h>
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
    case STREAM_BARRIER: shmemi_barrier(call, args.team, true); break;
    case STREAM_SYNC: shmemi_barrier(call, args.team, false); break;
  }
}

// One thread calls this. The plan is where this PE's data goes in dest.
SHMEMI_ALWAYS_INLINE uint64_t plan_collect(shmemi_call_t call, const shmemi_collective_t &args) {
  uint64_t offset = 0;
  uint64_t total = args.size;
#ifdef SHMEMI_IN_KERNEL
  shmemi_team_t team = shmemi_team_of(call, args.team);
  if (team.members.size > 1) {
    uint64_t *given = team.words + SHMEMI_TEAM_SIZE_GIVEN;
    shmemi_word_store_relaxed(given, args.size, 8);
    bool agrees = shmemi_all_pass(call, args.team, SHMEMI_COLLECT, args.dest, args.dest);
    total = 0;
    for (int rank = 0; rank < team.members.size; rank++) {
      const uint64_t *words = shmemi_words_of(team, rank);
      if (rank == team.rank) offset = total;
      total += words ? shmemi_word_load_relaxed(words + SHMEMI_TEAM_SIZE_GIVEN, 8)
                     : shmemi_get_through_host(call.routine, given, 8,
                                               shmemi_member(team.members, rank));
    }
    shmemi_require_agreement(call, agrees || !total);
  }
#endif
  shmemi_refuse_overlap(call, args.source != args.dest + offset &&
                                  shmemi_overlap(args.dest, total, args.source, args.size));
  return offset;
}

// The host has refused any overlap but the one in place.
SHMEMI_ALWAYS_INLINE uint64_t begin_alltoalls(shmemi_call_t call, const shmemi_collective_t &args) {
  uint64_t digest = shmemi_digest_add(shmemi_call_digest(args), args.size ? args.reducer.width : 0);
  return shmemi_plan_moves(call, args, args.size && args.dest == args.source,
                           shmemi_digest_add(digest, args.size ? args.source_stride : 0),
                           shmemi_digest_add(digest, args.size ? args.dest_stride : 0));
}

SHMEMI_ALWAYS_INLINE uint64_t begin_collective(shmemi_call_t call,
                                               const shmemi_collective_t &args) {
  if (args.kind <= SHMEMI_ALLTOALL) return shmemi_move_begin(call, args);
  if (args.kind == SHMEMI_ALLTOALLS) return begin_alltoalls(call, args);
  if (args.kind == SHMEMI_ALLTOALLV) return shmemi_alltoallv_begin(call, args);
  if (args.kind == SHMEMI_COLLECT)
    return shmemi_scope_share(
        call.scope, shmemi_scope_leads(call.scope) ? plan_collect(shmemi_alone(call), args) : 0);
  shmemi_reduce_begin(call, args);
  return 0;
}

// Of two PEs, one swaps the even elements and the other the odd ones.
SHMEMI_ALWAYS_INLINE void swap_strided(shmemi_call_t call, shmemi_workers_t workers, char *remote,
                                       char *own, size_t step, size_t count, size_t width, int pe,
                                       int own_pe) {
  size_t word = shmemi_min(width, 8);  // a long double takes two
  for (size_t i = 2 * workers.rank + (own_pe < pe); i < count; i += 2 * workers.count) {
    for (size_t at = i * step; at < i * step + width; at += word) {
      uint64_t theirs = shmemi_get_word(call, remote + at, word, pe);
      shmemi_put_word(call, remote + at, shmemi_word_load_relaxed(own + at, word), word, pe);
      shmemi_word_store_relaxed(own + at, theirs, word);
    }
  }
}

SHMEMI_ALWAYS_INLINE void work_on_alltoalls(shmemi_call_t call, shmemi_workers_t workers,
                                            const shmemi_collective_t &args, uint64_t plan) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  auto size = static_cast<ptrdiff_t>(args.size);
  size_t count = args.size >> shmemi_lowest_bit(args.reducer.width);
  bool puts = plan == SHMEMI_PUTS;
  for (int rank = 0; rank < team.members.size; rank++) {
    int pe = shmemi_member(team.members, rank);
    char *to = args.dest + (puts ? team.rank : rank) * size * args.dest_stride;
    const char *from = args.source + (puts ? rank : team.rank) * size * args.source_stride;
    if (plan != SHMEMI_SWAPS)
      shmemi_strided_share(call, workers, puts, to, from, args.dest_stride, args.source_stride,
                           count, args.reducer.width, pe);
    else if (rank != team.rank)
      swap_strided(call, workers, const_cast<char *>(from), to,
                   args.reducer.width * args.dest_stride, count, args.reducer.width, pe,
                   shmemi_own_pe(team));
  }
}

SHMEMI_ALWAYS_INLINE void work_on_collective(shmemi_call_t call, shmemi_workers_t workers,
                                             const shmemi_collective_t &args, uint64_t plan) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  switch (args.kind) {
    case SHMEMI_BROADCAST:
    case SHMEMI_FCOLLECT:
    case SHMEMI_ALLTOALL:
      shmemi_move_work(call, workers, args, static_cast<shmemi_move_plan_t>(plan));
      break;
    case SHMEMI_ALLTOALLV:
      shmemi_alltoallv_work(call, workers, args, static_cast<shmemi_alltoallv_plan_t>(plan));
      break;
    case SHMEMI_COLLECT:
      for (int step = args.source == args.dest + plan; step < team.members.size; step++)
        shmemi_copy_share(call, workers, true, args.dest + plan, args.source, args.size,
                          shmemi_member(team.members, shmemi_rank_at(team, step)));
      break;
    case SHMEMI_ALLTOALLS: work_on_alltoalls(call, workers, args, plan); break;
    default: shmemi_reduce_work(call, workers, args);
  }
}

SHMEMI_ALWAYS_INLINE void run_collective(const gpu_collective_t &launch, Grid grid) {
  const shmemi_call_t call = {launch.routine, SHMEMI_BY_BLOCK};
  const shmemi_collective_t &args = launch.args;
  if (launch.steps == STEPS_ALL && shmemi_try_packets(call, args)) return;

  uint64_t *words = shmemi_team_of(call, args.team).words;
  uint64_t plan = 0;
  if (launch.steps & STEP_BEGIN)
    plan = begin_collective(call, args);
  else if (words && !shmemi_combines(args.kind))
    plan = shmemi_word_load_relaxed(words + SHMEMI_TEAM_PLAN, sizeof plan);
  if (launch.steps == STEP_BEGIN && words && shmemi_shape().thread == 0)
    shmemi_word_store_relaxed(words + SHMEMI_TEAM_PLAN, plan, sizeof plan);

  if (launch.steps & STEP_WORK) work_on_collective(call, grid.workers(), args, plan);
  if (launch.steps & STEP_END) {
    bool has_put = args.kind == SHMEMI_COLLECT || args.kind == SHMEMI_ALLTOALLV || plan;
    shmemi_barrier(call, args.team, has_put);
    if (args.kind == SHMEMI_ALLTOALLV)
      shmemi_alltoallv_report(call, args, plan == SHMEMI_OVERFLOWS);
  }
  if (launch.steps & STEP_SHIFT && shmemi_needs_shift(args))
    shmemi_shift_to_front(call, grid.workers(), args);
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
