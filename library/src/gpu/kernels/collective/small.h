// The smallest calls, of up to eight PEs, in as few instructions as can be. Their packets are those
// of packets.h, but each thread has one aligned word, and they leave before the members' headers
// have come. Nothing is written until all has arrived, so any_call.h can still start afresh.
#ifndef GPU_KERNELS_COLLECTIVE_SMALL_H
#define GPU_KERNELS_COLLECTIVE_SMALL_H

#include "gpu/kernels/collective/packets.h"

#define EACH_ROW(k)                                    \
  EACH(k, ROWS) if (k && k + 1 >= block_.pes()) break; \
  else

class SmallCall {
 public:
  METHOD explicit SmallCall(const Block &block) : block_(block) {}

  // It needs no ticket, so these loads travel beside that.
  METHOD void load(uint32_t at) {
    const char *source = args_.source + at;
    auto stride = static_cast<uint32_t>(plan_.source_stride);
    if (!plan_.gives) return;
    own_ = *reinterpret_cast<const Word *>(source + block_.rank() * stride);
    if (!stride) return;
    EACH_ROW(k) words_[k] = *reinterpret_cast<const Word *>(source + rank_of(k) * stride);
  }

  METHOD void send(uint32_t at) const {
    uint32_t offset = half_of(call_number(block_)) + block_.rank() * ROW + 2 * at;
    if (!plan_.receivers) return;
    EACH_ROW(k) {
      char *scratch = block_.shared.members[rank_of(k)].scratch;
      store_pair(scratch + (offset - (k < block_.rank() ? ROW : 0)),
                 packet_of(plan_.source_stride ? words_[k] : own_, tag_of(block_)));
    }
  }

  // Returns whether all has come, after some TRIES.
  METHOD bool receive(uint32_t at) {
    const uint32_t tag = tag_of(block_);
    const char *first =
        block_.shared.members[block_.rank()].scratch + half_of(call_number(block_)) + 2 * at;
    auto senders = static_cast<uint32_t>(plan_.senders);
    uint32_t before = senders & ((1U << block_.rank()) - 1);
    uint32_t rows = before | (senders ^ before) >> 1;
    SHMEMI_NO_UNROLL
    for (uint32_t tries = 0; tries < TRIES; tries++, pause_on_cpu()) {
      shmemi_unit_t packets[ROWS];
      uint32_t unlike = 0;
      EACH(k, ROWS) packets[k] = rows >> k & 1 ? load_pair(first + k * ROW) : packet_of(0, tag);
      EACH(k, ROWS) {
        unlike |= unlike_tag(packets[k], tag);
        words_[k] = word_in(packets[k]);
      }
      if (!unlike) return true;
    }
    return false;
  }

  METHOD void store(uint32_t at) const {
    switch (block_.launch.arithmetic) {
      case BFLOAT16_SUMS: return combine<Sums<SHMEMI_BFLOAT, 2, One>>(at);
      case HALF_SUMS: return combine<Sums<SHMEMI_REAL, 2, One>>(at);
      case FLOAT_SUMS: return combine<Sums<SHMEMI_REAL, 4, One>>(at);
      case ANY_REDUCER: return combine<CalledReducer>(at);
      default: break;
    }
    auto stride = static_cast<uint32_t>(plan_.dest_stride);
    uint64_t word = own_;
    if (stride) {
      EACH_ROW(k) * dest(at + rank_of(k) * stride) = words_[k];
    } else {
      EACH(k, ROWS) word |= words_[k];  // only a broadcast's root gives any bits
    }
    *dest(at + block_.rank() * stride) = word;
  }

 private:
  static constexpr uint32_t ROWS = SMALL_MOST_PES - 1, ROW = 2 * SMALL_ROW;
  using One = Batch<1, 1, true>;

  METHOD uint32_t rank_of(uint32_t row) const { return row + (row >= block_.rank()); }
  METHOD Word *dest(uint32_t at) const { return reinterpret_cast<Word *>(args_.dest + at); }

  template <typename Arithmetic>
  METHOD void combine(uint32_t at) const {
    shmemi_unit_t total[1] = {};
    EACH(rank, ROWS + 1) {
      if (rank > 1 && rank >= block_.pes()) break;
      uint64_t word[1][1] = {{rank == block_.rank() ? own_
                              : rank < ROWS && rank < block_.rank()
                                  ? words_[rank % ROWS]
                                  : words_[(rank + ROWS - 1) % ROWS]}};
      Arithmetic::add(block_.launch, total, word, 1, !rank);
    }
    Arithmetic::finish(block_.launch, total);
    *dest(at) = total[0].low;
  }

  const Block &block_;
  const shmemi_collective_t &args_ = block_.launch.args;
  const gpu_packet_plan_t &plan_ = block_.launch.packets;
  uint64_t own_ = 0;
  uint64_t words_[ROWS] = {};  // for or from the other PEs, in the order of their ranks
};

#endif
