// Collectives by packets. A PE stores its data into the members' scratch buffers, with a tag in
// each word, and they poll until the tags are there. That needs no fence and no remote load, and
// the buffers can be any memory. A thread sends and receives at the same positions, and has read
// its source there before it writes its dest.
//
// Successive calls use alternate halves of the room for packets.
#ifndef GPU_KERNELS_COLLECTIVE_PACKETS_H
#define GPU_KERNELS_COLLECTIVE_PACKETS_H

#include "gpu/kernels/collective/arithmetic.h"
#include "gpu/kernels/collective/handshake.h"

enum : uint32_t { WORD = 8, PACKET = 16, HALF = SCRATCH_PACKET_BYTES / 2, TAG_PERIOD = 1 << 20 };

using Word = uint64_t __attribute__((may_alias));

SHMEMI_ALWAYS_INLINE uint32_t tag_of(const Block &block) {
  return 1U << 31 | call_number(block) % TAG_PERIOD;
}

SHMEMI_ALWAYS_INLINE uint32_t half_of(uint32_t call) {
  return SCRATCH_PACKETS_AT + call % 2 * HALF;
}

SHMEMI_ALWAYS_INLINE shmemi_unit_t packet_of(uint64_t word, uint32_t tag) {
  return {uint64_t{tag} << 32 | static_cast<uint32_t>(word), uint64_t{tag} << 32 | word >> 32};
}

SHMEMI_ALWAYS_INLINE uint64_t word_in(shmemi_unit_t packet) {
  return packet.high << 32 | static_cast<uint32_t>(packet.low);
}

SHMEMI_ALWAYS_INLINE uint32_t unlike_tag(shmemi_unit_t packet, uint32_t tag) {
  return (static_cast<uint32_t>(packet.low >> 32) ^ tag) |
         (static_cast<uint32_t>(packet.high >> 32) ^ tag);
}

// A packet must be gone before its tag comes round again, and new scratch memory may hold anything.
SHMEMI_ALWAYS_INLINE bool is_time_to_clear(const Block &block) {
  return call_number(block) % (TAG_PERIOD / 2) < 2;
}

// The leader clears before it sends its header, which holds back the other PEs. Its own PE's blocks
// wait here, where they could read what a new buffer held.
SHMEMI_ALWAYS_INLINE void clear_scratch(const Block &block) {
  if (block.launch.header.call & HEADER_LACKS_SCRATCH) return;
  uint64_t *is_clear = &block.launch.channel->is_scratch_clear;
  if (block.leads()) {
    bool is_new = !call_number(block) && !(block.shared.ticket & ALL_HAVE_SCRATCH);
    char *start =
        block.shared.members[block.rank()].scratch + (is_new ? 0 : half_of(call_number(block) + 1));
    uint32_t size = is_new ? uint32_t{SCRATCH_ROWS_AT} : uint32_t{HALF};
    SHMEMI_NO_UNROLL
    for (uint32_t at = block.thread() * PACKET; at < size; at += block.threads() * PACKET)
      store_pair(start + at, {0, 0});
    shmemi_system_fence();
    shmemi_block_sync();
    if (block.thread() == 0) shmemi_word_store_relaxed(is_clear, 1, 8);
    return;
  }
  for (uint32_t polls = 0; block.thread() == 0 && !shmemi_word_load_acquire(is_clear, 8);)
    wait_for(block, block.rank(), polls);
  shmemi_block_sync();
}

// One PE's part of a buffer.
struct Piece {
  char *start;
  uint32_t size, aligned_size;

  METHOD bool has_word(uint32_t at) const { return SHMEMI_LIKELY(at + WORD <= aligned_size); }

  METHOD uint64_t load(uint32_t at) const {
    if (has_word(at)) return *reinterpret_cast<Word *>(start + at);
    uint64_t word = 0;
    SHMEMI_NO_UNROLL
    for (uint32_t i = shmemi_min32(size, at + WORD); i > at; i--)
      word = word << 8 | static_cast<uint8_t>(start[i - 1]);
    return word;
  }

  METHOD void store(uint32_t at, uint64_t word) const {
    if (has_word(at)) {
      *reinterpret_cast<Word *>(start + at) = word;
      return;
    }
    SHMEMI_NO_UNROLL
    for (uint32_t end = shmemi_min32(size, at + WORD); at < end; at++, word >>= 8)
      start[at] = static_cast<char>(word);
  }
};

// One share of a call.
template <typename Arithmetic>
struct Packets {
  static constexpr uint32_t GROUP = Arithmetic::GROUP, DEPTH = Arithmetic::DEPTH;

  const Block &block;
  uint32_t share;
  const gpu_collective_t &launch = block.launch;
  const gpu_packet_plan_t &plan = launch.packets;
  uint32_t first = (share * block.threads() + block.thread()) * WORD;
  uint32_t step = block.grid.blocks * block.threads() * WORD;
  uint32_t end = static_cast<uint32_t>(launch.args.size);
  uint32_t tag = tag_of(block);
  uint32_t half = half_of(call_number(block));

  METHOD Piece piece(const char *start) const {
    return {const_cast<char *>(start), end, plan.is_aligned ? end : 0};
  }

  METHOD Piece source(uint32_t receiver) const {
    return piece(launch.args.source + receiver * plan.source_stride);
  }

  METHOD Piece dest(uint32_t sender) const {
    return piece(launch.args.dest + sender * plan.dest_stride);
  }

  METHOD char *row(uint32_t sender, uint32_t receiver) const {
    uint32_t index = sender - (sender > receiver);
    return block.shared.members[receiver].scratch + (half + index * 2 * plan.row);
  }

  METHOD void send(char *row, uint32_t at, uint64_t word) const {
    store_pair(row + 2 * at, packet_of(word, tag));
  }

  // Its body runs for each position that the thread has under way, and names it `here`.
#define EACH_POSITION(d, at)                                                   \
  EACH(d, DEPTH) if (uint32_t here = (at) + d * step; d && here >= end) break; \
  else
#define EACH_RANK_IN(ranks, r) EACH(r, GROUP) if ((ranks) >> r & 1)

  METHOD void send_all() const {
    SHMEMI_NO_UNROLL
    for (uint32_t at = first; at < end; at += DEPTH * step) {
      EACH_GROUP(group, Arithmetic, block.pes()) {
        auto receivers = static_cast<uint32_t>(plan.receivers >> group);
        uint64_t words[GROUP][DEPTH];
        EACH(r, GROUP) {
          if (r && !plan.source_stride) {
            EACH(d, DEPTH) words[r][d] = words[0][d];
          } else if (!r || receivers >> r & 1) {
            Piece from = source(group + r);
            EACH(d, DEPTH) words[r][d] = 0;
            EACH_POSITION(d, at) words[r][d] = from.load(here);
          }
        }
        EACH_RANK_IN(receivers, r) {
          char *to = row(block.rank(), group + r);
          EACH_POSITION(d, at) send(to, here, words[r][d]);
        }
      }
    }
  }

  // Polls for all at once, since they come at about the same time.
  METHOD void receive(uint32_t group, uint32_t at, uint64_t (&words)[GROUP][DEPTH]) const {
    auto senders = static_cast<uint32_t>(plan.senders >> group);
    shmemi_unit_t packets[GROUP][DEPTH];
    EACH(r, GROUP) EACH(d, DEPTH) packets[r][d] = packet_of(0, tag);
    for (uint32_t polls = 0;;) {
      EACH_RANK_IN(senders, r) {
        const char *from = row(group + r, block.rank());
        EACH_POSITION(d, at) packets[r][d] = load_pair(from + 2 * here);
      }
      uint32_t late = GROUP;
      EACH(r, GROUP) EACH(d, DEPTH) {
        if (unlike_tag(packets[r][d], tag)) late = r;
      }
      if (SHMEMI_LIKELY(late == GROUP)) break;
      wait_for(block, group + late, polls);
    }
    EACH(r, GROUP) EACH(d, DEPTH) words[r][d] = word_in(packets[r][d]);
  }

  METHOD void load_own(uint32_t at, uint64_t (&own)[DEPTH]) const {
    Piece from = source(block.rank());
    EACH(d, DEPTH) own[d] = 0;
    EACH_POSITION(d, at) own[d] = from.load(here);
  }

  // Every PE combines in the order of the ranks, so all get the same bits.
  METHOD void combine() const {
    SHMEMI_NO_UNROLL
    for (uint32_t at = first; at < end; at += DEPTH * step) {
      shmemi_unit_t totals[DEPTH] = {};
      uint64_t own[DEPTH];
      load_own(at, own);
      EACH_GROUP(group, Arithmetic, block.pes()) {
        uint64_t words[GROUP][DEPTH];
        receive(group, at, words);
        EACH(r, GROUP)
        EACH(d, DEPTH) words[r][d] = group + r == block.rank() ? own[d] : words[r][d];
        Arithmetic::add(launch, totals, words, block.pes() - group, !group);
      }
      Arithmetic::finish(launch, totals);
      Piece to = dest(block.rank());
      EACH_POSITION(d, at) to.store(here, totals[d].low);
    }
  }

  METHOD void unpack() const {
    SHMEMI_NO_UNROLL
    for (uint32_t at = first; at < end; at += DEPTH * step) {
      if (plan.gives) {
        uint64_t own[DEPTH];
        load_own(at, own);
        Piece to = dest(block.rank());
        EACH_POSITION(d, at) to.store(here, own[d]);
      }
      EACH_GROUP(group, Arithmetic, block.pes()) {
        uint64_t words[GROUP][DEPTH];
        receive(group, at, words);
        EACH_RANK_IN(static_cast<uint32_t>(plan.senders >> group), r) {
          Piece to = dest(group + r);
          EACH_POSITION(d, at) to.store(here, words[r][d]);
        }
      }
    }
  }
};

template <typename Arithmetic>
SHMEMI_ALWAYS_INLINE void exchange_packets(const Block &block, uint32_t share) {
  const Packets<Arithmetic> packets = {block, share};
  if (block.launch.packets.gives) packets.send_all();
  if constexpr (Arithmetic::COMBINES)
    packets.combine();
  else
    packets.unpack();
}

#endif
