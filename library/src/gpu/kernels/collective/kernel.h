// The kernels of collectives on streams. A call launches one of them, for the way that its own
// buffers suggest. Each can pair with any other, since it turns to any_call.h where it must.
//
// A few hundred instructions in a row take a microsecond, so the usual cases have short code of
// their own.
#ifndef GPU_KERNELS_COLLECTIVE_KERNEL_H
#define GPU_KERNELS_COLLECTIVE_KERNEL_H

#include "gpu/kernels/collective/any_call.h"
#include "gpu/kernels/collective/small.h"

// As far as nothing is unusual.
SHMEMI_ALWAYS_INLINE Stage begin_handshake(const Block &block) {
  if (SHMEMI_UNLIKELY(!block.launch.channel || block.launch.completes_puts)) return Stage::NOWHERE;
  take_ticket(block);
  if (SHMEMI_UNLIKELY(block.shared.at_risk || is_time_to_clear(block))) return Stage::HAS_TICKET;
  if (block.leads()) send_header(block);
  return Stage::HAS_SENT_HEADER;
}

// A GPU's thread has one word at most, and keeps it from step to step. A CPU's has many.
#ifdef SHMEMI_ON_CPU
#define EACH_WORD(at, again) \
  for (uint32_t at = workers.rank * WORD; at < part && ((again), true); at += workers.count * WORD)
#else
#define EACH_WORD(at, again) if (uint32_t at = workers.rank * WORD; at < part)
#endif

// For barriers too.
SHMEMI_ALWAYS_INLINE void run_small_collective(const Block &block) {
  const shmemi_workers_t workers = block.grid.workers();
  const auto part = static_cast<uint32_t>(block.launch.args.size);
  SmallCall call(block);
  EACH_WORD(at, void()) call.load(at);
  Stage stage = begin_handshake(block);
  if (SHMEMI_LIKELY(stage == Stage::HAS_SENT_HEADER && block.shared.ticket & ALL_HAVE_SCRATCH)) {
    bool fails = false;
    EACH_WORD(at, call.load(at)) call.send(at);
    EACH_WORD(at, void()) fails |= !call.receive(at);
    if (SHMEMI_LIKELY(take_usual_headers<false>(block, fails))) {
      let_next_kernel_start();  // this block waits for nobody any more
      EACH_WORD(at, (call.load(at), call.receive(at))) call.store(at);
      return_ticket(block);
      return;
    }
  }
  finish_call(block.launch, block.grid, block.shared,
              finish_handshake(block.launch, block.grid, block.shared, stage), false);
}

SHMEMI_ALWAYS_INLINE uint64_t shake_hands(const Block &block) {
  Stage stage = begin_handshake(block);
  bool is_rare = block.launch.args.kind > SHMEMI_REDUCE;
  if (SHMEMI_LIKELY(stage == Stage::HAS_SENT_HEADER && !is_rare && take_usual_headers<true>(block)))
    return shmemi_bit(block.grid.block);
  return finish_handshake(block.launch, block.grid, block.shared, stage);
}

template <typename Body>
SHMEMI_ALWAYS_INLINE void with_large_batches(const gpu_collective_t &launch, Body body) {
  if (launch.pes == 2)
    with_arithmetic<Batch<2, 2, false>>(launch, body);
  else
    with_arithmetic<Batch<4, 1, true>>(launch, body);
}

SHMEMI_ALWAYS_INLINE bool has_own_share(const Block &block, uint64_t shares) {
  return block.launch.channel && shares == shmemi_bit(block.grid.block);
}

SHMEMI_ALWAYS_INLINE void run_direct_collective(const Block &block) {
  const gpu_collective_t &launch = block.launch;
  uint64_t shares = shake_hands(block);
  if (SHMEMI_UNLIKELY(!has_own_share(block, shares) ||
                      block.shared.flags & (HEADER_NEEDS_STAGING | HEADER_IS_IRREGULAR) ||
                      way_for(launch, block.shared.flags) != Way::DIRECT))
    return finish_call(launch, block.grid, block.shared, shares, false);
  auto body = [&](auto arithmetic) { work_on_vectors<decltype(arithmetic)>(block); };
  if (launch.arithmetic == ANY_REDUCER)
    body(AnyReducer{});
  else
    with_large_batches(launch, body);
  if (SHMEMI_UNLIKELY(launch.direct.size % VECTOR) && block.leads())
    return finish_call(launch, block.grid, block.shared, 1, true);
  end_call(block, Way::DIRECT, 1);
}

SHMEMI_ALWAYS_INLINE void run_staged_collective(const Block &block) {
  const gpu_collective_t &launch = block.launch;
  uint64_t shares = shake_hands(block);
  Way way = has_own_share(block, shares) ? way_for(launch, block.shared.flags) : Way::NONE;
  if (SHMEMI_UNLIKELY((way != Way::PACKETS && way != Way::STAGED) ||
                      launch.arithmetic == ANY_REDUCER))
    return finish_call(launch, block.grid, block.shared, shares, false);
  auto combine = [&](Stretch stretch, uint32_t dests) {
    with_large_batches(launch, [&](auto arithmetic) {
      if constexpr (decltype(arithmetic)::COMBINES)
        combine_vectors<decltype(arithmetic)>(block, stretch, dests);
    });
  };
  if (way == Way::STAGED)
    StagedCall(block, block.grid.block).run(combine);
  else
    with_large_batches(launch, [&](auto arithmetic) {
      exchange_packets<decltype(arithmetic)>(block, block.grid.block);
    });
  end_call(block, way, 1);
}

#endif
