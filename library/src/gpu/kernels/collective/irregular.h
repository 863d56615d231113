// Work on the members' buffers at any alignment, and for the rarer collectives.
#ifndef GPU_KERNELS_COLLECTIVE_IRREGULAR_H
#define GPU_KERNELS_COLLECTIVE_IRREGULAR_H

#include <slabshmem/collectives/agreement.h>

#include "gpu/kernels/collective/direct.h"

SHMEMI_ALWAYS_INLINE void scan_vectors(const Block &block, Stretch stretch) {
  const shmemi_collective_t &args = block.launch.args;
  SHMEMI_NO_UNROLL
  for (uint64_t at = stretch.first(); at < stretch.end; at += stretch.step) {
    shmemi_unit_t total = {0, 0};
    shmemi_unit_t next = shmemi_vector_load(block.shared.sources[0] + at, stretch.width);
    SHMEMI_NO_UNROLL
    for (uint32_t rank = 0; rank < block.pes(); rank++) {
      shmemi_unit_t own = next;
      shmemi_unit_t before = total;
      if (rank + 1 < block.pes())
        next = shmemi_vector_load(block.shared.sources[rank + 1] + at, stretch.width);
      total = {add_any(args.reducer, {total.low, 0}, own.low, !rank).low,
               add_any(args.reducer, {total.high, 0}, own.high, !rank).low};
      shmemi_vector_store(block.shared.dests[rank] + at,
                          args.kind == SHMEMI_INSCAN ? total : before, stretch.width);
    }
  }
}

// What fills no aligned vector goes in the widest words that all buffers allow.
SHMEMI_ALWAYS_INLINE void combine_anywhere(const Block &block, shmemi_workers_t workers,
                                           uint64_t start, uint64_t end) {
  const gpu_collective_t &launch = block.launch;
  const auto address = reinterpret_cast<uintptr_t>(block.shared.sources[0]);
  uintptr_t skew = 0;
  SHMEMI_NO_UNROLL
  for (uint32_t rank = 0; rank < block.pes(); rank++) {
    bool is_written = launch.args.kind != SHMEMI_REDUCE_SCATTER || rank == block.rank();
    skew |= reinterpret_cast<uintptr_t>(block.shared.sources[rank]) ^ address;
    if (is_written) skew |= reinterpret_cast<uintptr_t>(block.shared.dests[rank]) ^ address;
  }
  uint64_t head = skew % VECTOR ? end : shmemi_min(start + (0 - address) % VECTOR, end);
  uint64_t tail = end - (end - head) % VECTOR;
  uint32_t width = shmemi_common_width(skew | address | end);
  SHMEMI_NO_UNROLL
  for (int i = 0; i < 3; i++) {
    Stretch stretch = {workers,
                       i == 0   ? start
                       : i == 1 ? head
                                : tail,
                       i == 0   ? head
                       : i == 1 ? tail
                                : end,
                       i == 1 ? uint32_t{VECTOR} : width};
    if (launch.args.kind >= SHMEMI_INSCAN)
      scan_vectors(block, stretch);
    else
      combine_vectors<CalledReducer>(block, stretch, receivers_of(block));
  }
}

// Where this PE's data goes in the dests.
SHMEMI_ALWAYS_INLINE uint64_t plan_collect(const Block &block) {
  const shmemi_collective_t &args = block.launch.args;
  uint64_t offset = 0;
  uint64_t total = 0;
  SHMEMI_NO_UNROLL
  for (uint32_t rank = 0; rank < block.pes(); total += block.shared.sizes[rank++])
    if (rank == block.rank()) offset = total;
  shmemi_refuse_overlap(block.call(), args.source != args.dest + offset &&
                                          shmemi_overlap(args.dest, total, args.source, args.size));
  return offset;
}

// Reads all PEs' sizes. Afterwards the shared sources, dests and sizes describe this PE's piece for
// each rank, which is empty if some PE lacks room.
SHMEMI_ALWAYS_INLINE void plan_alltoallv(const Block &block) {
  const shmemi_collective_t &args = block.launch.args;
  Shared &shared = block.shared;
  auto size_of = [&](uint32_t sender, uint32_t receiver) {
    return shmemi_word_load_relaxed(shared.sources[sender] + receiver * sizeof(size_t), 8);
  };
  bool overflows = false;
  for (uint32_t receiver = block.thread(); receiver < block.pes(); receiver += block.threads()) {
    uint64_t room = shared.sizes[receiver];
    for (uint32_t sender = 0; sender < block.pes(); sender++) {
      uint64_t size = size_of(sender, receiver);
      overflows |= size > room;
      room -= size;
      if (sender < block.rank()) shared.dests[receiver] += size;
      if (sender == block.rank()) shared.sizes[receiver] = size;
    }
  }
  overflows = any_in_block(overflows);
  if (block.thread() == 0) {
    uint64_t given = 0;
    uint64_t written = 0;
    size_t row = block.pes() * sizeof(size_t);
    for (uint32_t rank = 0; rank < block.pes(); rank++) {
      uint64_t size = block.leads() ? size_of(rank, block.rank()) : 0;
      if (block.leads()) args.received[rank] = overflows ? SIZE_MAX : size;
      written += overflows ? 0 : size;
      shared.sources[rank] = const_cast<char *>(args.source) + given;
      given += shared.sizes[rank];
      if (overflows) shared.sizes[rank] = 0;
    }
    shmemi_refuse_overlap(
        block.call(),
        (shmemi_overlap(args.dest, written, args.source, given) && args.dest != args.source) ||
            shmemi_overlap(args.dest, written, args.sizes, row) ||
            shmemi_overlap(args.dest, written, args.received, row) ||
            shmemi_overlap(args.source, given, args.received, row));
  }
  shmemi_block_sync();
}

SHMEMI_ALWAYS_INLINE void put_strided(const Block &block, shmemi_workers_t workers, uint32_t rank) {
  const shmemi_collective_t &args = block.launch.args;
  uint32_t width = args.reducer.width;
  auto source_stride = static_cast<uint64_t>(args.source_stride);
  uint64_t dest_stride = block.shared.dest_strides[rank];
  const char *source = args.source + rank * args.size * source_stride;
  char *dest = block.shared.dests[rank] + block.rank() * args.size * dest_stride;
  uint32_t word = shmemi_common_width(reinterpret_cast<uintptr_t>(source) |
                                      reinterpret_cast<uintptr_t>(dest) | width);
  for (uint64_t at = workers.rank * width; at < args.size; at += workers.count * width)
    for (uint32_t i = 0; i < width; i += word)
      shmemi_move_word(dest + at * dest_stride + i, source + at * source_stride + i, word);
}

SHMEMI_ALWAYS_INLINE void move_anywhere(const Block &block, shmemi_workers_t workers,
                                        uint64_t start, uint64_t end) {
  const shmemi_collective_t &args = block.launch.args;
  const Shared &shared = block.shared;
  uint64_t offset = args.kind == SHMEMI_COLLECT ? plan_collect(block) : 0;
  SHMEMI_NO_UNROLL
  for (uint32_t step = 0; step < block.pes(); step++) {
    uint32_t rank = block.rank_after(step);
    const char *source = args.source;
    switch (args.kind) {
      case SHMEMI_BROADCAST: source = shared.sources[args.root]; break;
      case SHMEMI_ALLTOALL: source += rank * args.size; break;
      case SHMEMI_ALLTOALLV: source = shared.sources[rank], end = shared.sizes[rank]; break;
      case SHMEMI_ALLTOALLS: put_strided(block, workers, rank); continue;
      default: break;
    }
    char *dest = shared.dests[rank] + offset;
    if (dest != source) shmemi_move(workers, dest + start, source + start, end - start, true);
  }
}

// One share of these bytes of the PE's work. Aligned vectors go to the shares as in direct.h.
SHMEMI_NOINLINE void work_anywhere(const Block block, Grid share, uint64_t start, uint64_t end) {
  shmemi_workers_t workers = share.workers();
  shmemi_expect_foreign_data();
  if (shmemi_combines(block.launch.args.kind))
    combine_anywhere(block, workers, start, end);
  else
    move_anywhere(block, workers, start, end);
}

#endif
