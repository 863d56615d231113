// How a collective's kernel begins and ends. Its blocks learn the call's number from the channel's
// ticket, so a graph can replay it. The first block, the leader, sends this PE's header to all the
// others, and every block waits for theirs. A header also says that its PE's stream has come this
// far, so its buffers are ready and it has finished the call before.
//
// If a PE is late, all blocks but the leader leave, and the leader adopts their shares of the work.
// Otherwise waiting blocks could keep that PE, or another team, from ever finding room on the GPU.
#ifndef GPU_KERNELS_COLLECTIVE_HANDSHAKE_H
#define GPU_KERNELS_COLLECTIVE_HANDSHAKE_H

#include "gpu/kernels/collective/block.h"

// The weights of a grid's blocks add up to WHOLE. A block adds its own to the last two fields of
// the ticket when it starts, and takes it from the last when it ends.
//
//   | the call's number | weight that has started | ... | all have scratch | weight that is running
//   |
enum : uint64_t { WHOLE = 256, STARTED_SHIFT = 32, ALL_HAVE_SCRATCH = 1 << 24 };

SHMEMI_ALWAYS_INLINE uint64_t weight_of(Grid grid) {
  return grid.block ? 1 : WHOLE + 1 - grid.blocks;
}

SHMEMI_ALWAYS_INLINE uint32_t call_number(const Block &block) {
  return static_cast<uint32_t>((block.shared.ticket >> STARTED_SHIFT) / WHOLE);
}

SHMEMI_ALWAYS_INLINE void take_ticket(const Block &block) {
  Shared &shared = block.shared;
  SHARED_LOOP(rank, block.pes()) shared.members[rank] = block.members()[rank];
  if (block.thread() == 0) {
    uint64_t weight = weight_of(block.grid);
    uint64_t ticket = shmemi_fetch_add_relaxed(&block.launch.channel->ticket,
                                               shmemi_no_hoist64(weight << STARTED_SHIFT | weight));
    auto started = static_cast<uint32_t>((ticket >> STARTED_SHIFT) % WHOLE);
    shared.ticket = ticket;
    shared.flags = static_cast<uint32_t>(block.launch.header.call);
    shared.at_risk = ticket % ALL_HAVE_SCRATCH > started || started + weight > WHOLE;
  }
  shmemi_block_sync();
}

// A thread deals with one pair of a header's words.
enum { PAIR_CALL, PAIR_CAPTURE, PAIR_SOURCE, PAIR_DEST, PAIRS };

SHMEMI_ALWAYS_INLINE shmemi_unit_t &pair_of(const gpu_header_t &header, uint32_t pair) {
  return reinterpret_cast<shmemi_unit_t *>(const_cast<gpu_header_t *>(&header))[pair];
}

SHMEMI_ALWAYS_INLINE uint64_t header_tag(const Block &block) {
  return uint64_t{call_number(block) | 1U << 15} << HEADER_FIELD_BITS;
}

// Makes what the block has stored, or seen stored, visible to the members.
SHMEMI_ALWAYS_INLINE void release(const Block &block) {
  if (block.launch.is_one_gpu)
    shmemi_fence_release();
  else
    shmemi_system_fence();
}

SHMEMI_ALWAYS_INLINE void send_header(const Block &block) {
  uint64_t tag = header_tag(block);
  SHARED_LOOP(i, PAIRS * block.pes()) {
    if (block.launch.is_barrier) release(block);
    shmemi_unit_t own = pair_of(block.launch.header, i % PAIRS);
    gpu_inbox_t *inbox = block.shared.members[i / PAIRS].inbox;
    if (i / PAIRS != block.rank())
      store_pair(&pair_of(inbox->headers[call_number(block) % 2], i % PAIRS),
                 {own.low | tag, own.high | tag});
  }
}

SHMEMI_ALWAYS_INLINE bool pairs_agree(const gpu_collective_t &launch, uint32_t pair,
                                      shmemi_unit_t own, shmemi_unit_t other) {
  if (pair == PAIR_CAPTURE)
    return own.low == other.low || own.low == CAPTURE_NONE_YET || other.low == CAPTURE_NONE_YET;
  return pair != PAIR_CALL || (!((own.high ^ other.high) >> HEADER_FLAG_BITS) &&
                               (own.low == other.low || gpu_sizes_may_differ(launch.args.kind)));
}

SHMEMI_ALWAYS_INLINE void name_mismatch(const gpu_collective_t &launch, int pe, uint32_t pair,
                                        shmemi_unit_t other) {
  const char *format =
      pair == PAIR_CAPTURE
          ? "the PEs differ in the call: PE % runs one that was captured at another time, or not "
            "at all; capture the same calls on all PEs, and order the streams that run the graphs"
      : other.low != launch.header.size
          ? "the PEs differ in the call or its size: PE % has % bytes, and this one %"
          : "the PEs differ in the call, or in its type, operation or root: PE % has another";
  fault(launch.routine, format, static_cast<uint64_t>(pe), other.low, launch.header.size);
}

// Where this PE has mapped a member's copy of a heap.
SHMEMI_ALWAYS_INLINE char *copy_of_heap(uint64_t key, int node_rank) {
  const shmemi_reach_t *heap = shmemi_job.heaps;
  SHMEMI_NO_UNROLL
  while (heap->base && (!heap->size || heap->key != key)) heap++;
  return heap->base ? heap->peers[node_rank] : nullptr;
}

enum { TRIES = 256 };

// Returns whether it has come, after some TRIES. This PE's own pair is always there.
template <typename Wait>
SHMEMI_ALWAYS_INLINE bool poll_pair(const Block &block, uint32_t rank, uint32_t pair,
                                    shmemi_unit_t &words, Wait wait) {
  const void *address = &pair_of(block.inbox(rank).headers[call_number(block) % 2], pair);
  const uint64_t tag = header_tag(block);
  words = pair_of(block.launch.header, pair);
  SHMEMI_NO_UNROLL
  for (uint32_t tries = TRIES; rank != block.rank(); wait()) {
    words = load_pair(address);
    words = {words.low ^ tag, words.high ^ tag};
    if (!((words.low | words.high) >> HEADER_FIELD_BITS)) break;
    if (!--tries) return false;
  }
  return true;
}

// Of the heap that holds this PE's buffer, or NULL.
SHMEMI_ALWAYS_INLINE char *copy_of_own_heap(const Block &block, uint32_t rank, uint32_t pair) {
  char *const *copies = pair >= PAIR_SOURCE ? block.launch.copies[pair % 2] : nullptr;
  return copies ? copies[block.shared.members[rank].node_rank] : nullptr;
}

SHMEMI_ALWAYS_INLINE void note_buffer(const Block &block, uint32_t rank, uint32_t pair,
                                      char *buffer) {
  if (rank == block.rank()) buffer = block.launch.buffers[pair % 2];
  (pair == PAIR_SOURCE ? block.shared.sources : block.shared.dests)[rank] =
      buffer + block.launch.direct.offsets[pair % 2];
}

// Returns whether all headers come soon, and are like this PE's in all but their offsets, and
// no thread `fails` otherwise. Also a barrier of the block.
template <bool NEEDS_BUFFERS>
SHMEMI_ALWAYS_INLINE bool take_usual_headers(const Block &block, bool fails = false) {
  SHARED_LOOP(i, PAIRS * block.pes()) {
    uint32_t rank = i / PAIRS;
    uint32_t pair = NEEDS_BUFFERS ? i % PAIRS : i % PAIR_SOURCE;
    char *copy = NEEDS_BUFFERS ? copy_of_own_heap(block, rank, pair) : nullptr;
    shmemi_unit_t own = pair_of(block.launch.header, pair);
    shmemi_unit_t other;
    fails |= !poll_pair(block, rank, pair, other, [] { pause_on_cpu(); }) || other.low != own.low ||
             (pair < PAIR_SOURCE && other.high != own.high);
    if (NEEDS_BUFFERS && pair >= PAIR_SOURCE) note_buffer(block, rank, pair, copy + other.high);
  }
  return !any_in_block(fails);
}

// Returns whether it has come.
SHMEMI_ALWAYS_INLINE bool take_any_pair(const Block &block, uint32_t rank, uint32_t pair,
                                        uint32_t &polls) {
  const gpu_collective_t &launch = block.launch;
  Shared &shared = block.shared;
  shmemi_unit_t other;
  if (!poll_pair(block, rank, pair, other, [&] { wait_for(block, rank, polls); })) return false;
  if (!pairs_agree(launch, pair, pair_of(launch.header, pair), other)) {
    shmemi_shared_fetch_add_relaxed(&shared.at_risk, 1);
    if (block.leads()) name_mismatch(launch, shared.members[rank].pe, pair, other);
  } else if (pair == PAIR_CALL) {
    shared.sizes[rank] = other.low;
    shmemi_shared_set_bits_relaxed(&shared.flags, static_cast<uint32_t>(other.high));
  } else if (pair == PAIR_CAPTURE) {
    shared.dest_strides[rank] = other.high;
  } else {
    char *copy = other.low ? copy_of_heap(other.low - 1, shared.members[rank].node_rank) : nullptr;
    note_buffer(block, rank, pair, copy + other.high);
  }
  return true;
}

SHMEMI_ALWAYS_INLINE bool take_any_headers(const Block &block, uint32_t &polls) {
  bool lacks = false;
  SHARED_LOOP(i, PAIRS * block.pes()) lacks |= !take_any_pair(block, i / PAIRS, i % PAIRS, polls);
  return !any_in_block(lacks);
}

// A block that leaves sets its bit and then looks for the headers once more, while the leader sees
// the headers and then takes all bits. So whoever clears a block's bit does its share.
SHMEMI_ALWAYS_INLINE bool offer_share(gpu_channel_t *channel, uint64_t bit) {
  if (!shmemi_load_relaxed(&channel->may_leave)) return false;
  shmemi_add_relaxed(&channel->left, bit);
  shmemi_full_fence();
  return true;
}

SHMEMI_ALWAYS_INLINE uint64_t take_shares(gpu_channel_t *channel, uint64_t bits) {
  shmemi_full_fence();
  if (bits == UINT64_MAX) shmemi_store_relaxed(&channel->may_leave, 0);
  uint64_t left;
  do left = shmemi_load_relaxed(&channel->left);
  while (!shmemi_cas_relaxed(&channel->left, left, left & ~bits));
  return left & bits;
}

// Returns the shares that this block is to do, as a bit for each block of the grid.
SHMEMI_ALWAYS_INLINE uint64_t await_headers(const Block &block) {
  gpu_channel_t *channel = block.launch.channel;
  const uint64_t own = shmemi_bit(block.grid.block);
  uint32_t polls = 0;
  bool is_late = false;
  SHMEMI_NO_UNROLL
  for (uint32_t waited = 0; !take_any_headers(block, polls); waited += TRIES) {
    if (!block.leads()) {
      if (is_late) return 0;
      is_late = any_in_block(block.thread() == 0 && offer_share(channel, own));
    } else if (!is_late && waited >= block.launch.patience) {
      is_late = true;
      if (block.thread() == 0) shmemi_store_relaxed(&channel->may_leave, 1);
    }
  }
  if (SHMEMI_UNLIKELY(block.shared.at_risk)) return 0;
  if (SHMEMI_LIKELY(!is_late)) return own;
  if (block.thread() == 0)
    block.shared.adopted = take_shares(channel, block.leads() ? UINT64_MAX : own) | block.leads();
  shmemi_block_sync();
  return block.shared.adopted;
}

// Tells every member that these shares are done, once their stores can be seen. Where no atomics
// reach the members, the last block speaks for all.
SHMEMI_ALWAYS_INLINE void report_done(const Block &block, uint64_t shares) {
  uint64_t weight = weight_of(block.grid) + shmemi_count_bits(shares) - 1;
  shmemi_block_sync();
  if (!block.launch.has_atomics) {
    if (block.thread()) return;
    shmemi_system_fence();
    if (shmemi_fetch_add_acquire(&block.inbox(block.rank()).done, weight) + weight != WHOLE) return;
    shmemi_system_fence();
    for (uint32_t rank = 0; rank < block.pes(); rank++)
      if (rank != block.rank())
        shmemi_word_store_relaxed(&block.shared.members[rank].inbox->done, WHOLE, 8);
    return;
  }
  SHARED_LOOP(rank, block.pes()) {
    release(block);
    shmemi_atomic_apply(&block.shared.members[rank].inbox->done, {weight, 0, SHMEMI_ATOMIC_ADD, 8});
  }
}

// For the leader. The end of the kernel does what an acquire would.
SHMEMI_ALWAYS_INLINE void await_done(const Block &block) {
  uint32_t polls = 0;
  SHARED_LOOP(rank, block.pes()) {
    uint64_t *done = &block.inbox(rank).done;
    while (shmemi_word_load_relaxed(done, 8) != WHOLE) wait_for(block, rank, polls);
    shmemi_word_store_relaxed(done, 0, 8);
  }
#ifdef SHMEMI_ON_CPU
  shmemi_system_fence();
#endif
}

SHMEMI_ALWAYS_INLINE void return_ticket(const Block &block) {
  const Shared &shared = block.shared;
  shmemi_block_sync();
  if (block.thread()) return;
  bool learns = block.leads() && !(shared.ticket & ALL_HAVE_SCRATCH) &&
                !(shared.flags & HEADER_LACKS_SCRATCH);
  shmemi_add_relaxed(&block.launch.channel->ticket,
                     (learns ? uint64_t{ALL_HAVE_SCRATCH} : 0) - weight_of(block.grid));
}

#endif
