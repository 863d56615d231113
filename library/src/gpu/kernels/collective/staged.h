// Large collectives on buffers that the members do not reach. In each round a block copies a chunk
// of every part to rows of its own in the scratch buffer, meets the same block of the other PEs,
// and loads from their rows. With two shots, each PE then passes on its result in one more row.
//
// A PE that has come to a meeting has read all that was there before the last one. So a row is free
// again after two meetings, and calls with one meeting in a round alternate between two sets.
#ifndef GPU_KERNELS_COLLECTIVE_STAGED_H
#define GPU_KERNELS_COLLECTIVE_STAGED_H

#include "gpu/kernels/collective/direct.h"
#include "gpu/kernels/collective/handshake.h"

SHMEMI_NOINLINE void copy_chunk(shmemi_workers_t workers, char *dest, const char *source,
                                uint32_t size) {
  shmemi_move(workers, dest, source, size, true);
}

// One share of a call.
class StagedCall {
 public:
  METHOD StagedCall(const Block &block, uint32_t share) : block_(block), share_(share) {}

  // `combine` is like combine_vectors.
  template <typename Combine>
  METHOD void run(Combine combine) {
    SHMEMI_NO_UNROLL
    for (; start_ < plan_.part; start_ += uint64_t{block_.grid.blocks} * plan_.chunk) {
      give();
      if (!meet()) return;
      if (shmemi_combines(args_.kind)) sum(combine);
      if (args_.kind == SHMEMI_BROADCAST && plan_.is_two_shot)
        copy_chunk(all_threads(), row(me(), block_.pes()), row(root(), me()), size_of(me()));
      if (plan_.is_two_shot && !meet()) return;
      take();
      if (!plan_.is_two_shot) first_row_ = plan_.rows / 2 - first_row_;
    }
    // The members signal again only after this PE's next header.
    SHARED_LOOP(rank, block_.pes()) shmemi_word_store_relaxed(meetings_of(me(), rank), 0, 8);
  }

 private:
  struct Copy {
    char *dest;
    const char *source;
  };

  METHOD uint32_t me() const { return block_.rank(); }
  METHOD uint32_t root() const { return static_cast<uint32_t>(args_.root); }
  METHOD shmemi_workers_t all_threads() const { return Grid{0, 1}.workers(); }

  // The last parts of an all-reduce or a broadcast may be short or empty.
  METHOD uint32_t size_of(uint32_t part) const {
    uint64_t end = shmemi_min((part + 1) * plan_.part, plan_.total);
    uint64_t start = shmemi_min(part * plan_.part + start_, end);
    return static_cast<uint32_t>(shmemi_min(end - start, plan_.chunk));
  }

  METHOD char *source(uint32_t part) const {
    return const_cast<char *>(args_.source) + (part * plan_.part + start_);
  }

  METHOD char *dest(uint32_t part) const { return args_.dest + (part * plan_.part + start_); }
  METHOD char *own_dest() const { return dest(plan_.is_two_shot ? me() : 0); }

  METHOD char *row(uint32_t rank, uint32_t index) const {
    return block_.shared.members[rank].scratch +
           (SCRATCH_ROWS_AT + (share_ * plan_.rows + first_row_ + index) * plan_.chunk);
  }

  // Where a PE reads how many meetings the sender has come to.
  METHOD char *meetings_of(uint32_t reader, uint32_t sender) const {
    return block_.shared.members[reader].scratch +
           (share_ * CHANNEL_MOST_PES + sender) * sizeof(uint64_t);
  }

  // Sums take whole, aligned vectors. Where the PE's own chunk has those, it needs no row.
  METHOD bool sums_in_place() const {
    uintptr_t bits = reinterpret_cast<uintptr_t>(source(me())) |
                     reinterpret_cast<uintptr_t>(own_dest()) | size_of(me());
    return shmemi_combines(args_.kind) && bits % VECTOR == 0;
  }

  // Copies a chunk of `count` parts, from the next PE's on. Each has warps of its own.
  template <typename CopyOf>
  METHOD void copy_parts(uint32_t count, CopyOf copy_of) const {
    uint32_t warp = shmemi_min32(block_.threads(), 32);
    uint32_t threads = shmemi_max32(block_.threads() / count / warp, 1) * warp;
    uint32_t crews = block_.threads() / threads;
    uint32_t crew = block_.thread() / threads;
    SHMEMI_NO_UNROLL
    for (uint32_t step = crew; crew < crews && step < count; step += crews) {
      uint32_t part = block_.rank_after(step + 1);
      Copy copy = copy_of(part);
      if (copy.dest != copy.source)
        copy_chunk({block_.thread() - crew * threads, threads}, copy.dest, copy.source,
                   size_of(part));
    }
  }

  METHOD bool gives_one_part() const {
    return !plan_.is_two_shot && !shmemi_is_personal(args_.kind);
  }

  METHOD void give() const {
    if (args_.kind == SHMEMI_BROADCAST && me() != root()) return;
    if (gives_one_part()) return copy_chunk(all_threads(), row(me(), 0), source(0), size_of(0));
    copy_parts(block_.pes() - (args_.kind == SHMEMI_ALLTOALL || sums_in_place()),
               [&](uint32_t part) {
                 return Copy{row(me(), part), source(part)};
               });
  }

  // Returns false if the job has failed.
  METHOD bool meet() {
    meetings_++;
    shmemi_block_sync();
    SHARED_LOOP(step, block_.pes() - 1) {
      release(block_);
      shmemi_word_store_relaxed(meetings_of(block_.rank_after(step + 1), me()), meetings_, 8);
    }
    SHARED_LOOP(step, block_.pes() - 1) {
      uint32_t rank = block_.rank_after(step + 1);
      for (uint32_t polls = 0; shmemi_word_load_acquire(meetings_of(me(), rank), 8) < meetings_;)
        wait_for(block_, rank, polls);
    }
    shmemi_block_sync();
    return !block_.shared.at_risk;
  }

  // The result goes to dest if that can take it, and to a row if it cannot or others need it.
  template <typename Combine>
  METHOD void sum(Combine combine) const {
    Shared &shared = block_.shared;
    bool is_in_place = sums_in_place();
    SHARED_LOOP(rank, block_.pes()) {
      shared.sources[rank] = rank == me() && is_in_place ? source(rank) : row(rank, me());
      shared.dests[rank] = rank == me() && is_in_place
                               ? own_dest()
                               : row(me(), plan_.is_two_shot ? block_.pes() : me());
    }
    shmemi_block_sync();
    shmemi_expect_foreign_data();
    combine({all_threads(), 0, size_of(me()), VECTOR}, plan_.is_two_shot && is_in_place ? 2 : 1);
  }

  METHOD void take() const {
    if (args_.kind == SHMEMI_REDUCE_SCATTER) {
      if (sums_in_place()) return;
      shmemi_block_sync();
      return copy_chunk(all_threads(), own_dest(), row(me(), me()), size_of(me()));
    }
    if (args_.kind == SHMEMI_BROADCAST && me() == root() && args_.dest == args_.source) return;
    if (args_.kind == SHMEMI_BROADCAST && gives_one_part())
      return copy_chunk(all_threads(), dest(0), row(root(), 0), size_of(0));
    bool gathers = args_.kind == SHMEMI_FCOLLECT;
    copy_parts(block_.pes() - sums_in_place(), [&](uint32_t part) {
      if (plan_.is_two_shot) return Copy{dest(part), row(part, block_.pes())};
      if (part == me()) return Copy{dest(part), source(gathers ? 0 : part)};
      return Copy{dest(part), row(part, gathers ? 0 : me())};
    });
  }

  const Block &block_;
  const shmemi_collective_t &args_ = block_.launch.args;
  const gpu_staged_plan_t &plan_ = block_.launch.staged;
  uint32_t share_;
  uint64_t start_ = uint64_t{share_} * plan_.chunk;  // of the round's chunk in each part
  uint32_t first_row_ = 0;
  uint64_t meetings_ = 0;
};

#endif
