/* Small collectives, which take no barrier and no fence. Each PE stores its data into a buffer on
 * every member, in packets whose words each hold data and the call's tag. A receiver polls a packet
 * until it has that tag, and then has the data too. A tag is the call's number, above half of a
 * signature of its arguments.
 *
 * Successive calls use alternate buffers. Every call sends each member at least one packet, so a PE
 * that has finished a call knows that all have finished the one before, whose buffer is next. */
#ifndef SHMEMI_COLLECTIVES_PACKETS_H
#define SHMEMI_COLLECTIVES_PACKETS_H

#include "agreement.h"
#include "algorithm.h"
#include "combine.h"

#ifdef SHMEMI_IN_KERNEL
enum { SHMEMI_SIGNATURE_BITS = 12 }; /* in each word */

/* The high bit keeps a tag apart from the zeros of an unused packet. */
typedef struct {
  uint32_t low, high;
} shmemi_tag_t;

SHMEMI_ALWAYS_INLINE shmemi_tag_t shmemi_tag(uint32_t calls, uint32_t signature, uint32_t size) {
  uint32_t number = calls << SHMEMI_SIGNATURE_BITS | 1U << 31;
  signature = signature << 10 | size;
  shmemi_tag_t tag = {number | signature % (1U << SHMEMI_SIGNATURE_BITS),
                      number | signature >> SHMEMI_SIGNATURE_BITS};
  return tag;
}

SHMEMI_ALWAYS_INLINE uint32_t shmemi_tag_number(shmemi_tag_t tag) {
  return tag.low >> SHMEMI_SIGNATURE_BITS;
}

/* Each word is stored whole. The two need not arrive together. */
SHMEMI_ALWAYS_INLINE void shmemi_packet_send(uint64_t *packet, uint64_t data, shmemi_tag_t tag) {
  uint64_t low = (uint64_t)tag.low << 32 | (uint32_t)data;
  uint64_t high = (uint64_t)tag.high << 32 | data >> 32;
#ifdef SHMEMI_ON_CUDA
  asm volatile("st.volatile.v2.u64 [%0], {%1, %2};" ::"l"(packet), "l"(low), "l"(high) : "memory");
#else
  shmemi_word_store_relaxed(packet, low, 8);
  shmemi_word_store_relaxed(packet + 1, high, 8);
#endif
}

/* A packet of a sender, given the receiver's control words. */
SHMEMI_ALWAYS_INLINE uint64_t *shmemi_packet_at(shmemi_team_t team, uint64_t *words,
                                                shmemi_tag_t tag, int sender, uint32_t index) {
  uint32_t row = (uint32_t)sender + shmemi_tag_number(tag) % 2 * (uint32_t)team.members.size;
  return words + (team.packets + (row * SHMEMI_PACKETS_PER_SENDER + index) * SHMEMI_PACKET_BYTES) /
                     sizeof *words;
}

/* Returns the bits in which its tags differ from this one. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_packet_load(const uint64_t *packet, shmemi_tag_t tag,
                                                 uint64_t *data) {
  uint64_t low;
  uint64_t high;
#ifdef SHMEMI_ON_CUDA
  asm volatile("ld.volatile.v2.u64 {%0, %1}, [%2];"
               : "=l"(low), "=l"(high)
               : "l"(packet)
               : "memory");
#else
  low = shmemi_word_load_relaxed(packet, 8);
  high = shmemi_word_load_relaxed(packet + 1, 8);
#endif
  *data = high << 32 | (uint32_t)low;
  return ((uint32_t)(low >> 32) ^ tag.low) | ((uint32_t)(high >> 32) ^ tag.high);
}

/* Whether the rank before this one is in the team's next barrier instead. If only some PEs send
 * packets, that holds for one of them. A barrier's flag comes after all earlier packets. */
SHMEMI_ALWAYS_INLINE bool shmemi_neighbour_sends_no_packets(shmemi_team_t team, shmemi_tag_t tag) {
  uint16_t epoch = (uint16_t)(shmemi_word_load_relaxed(team.words + SHMEMI_TEAM_BARRIERS, 4) + 1);
  if (shmemi_word_load_acquire(team.words + SHMEMI_TEAM_FLAGS + epoch % 2, 8) >>
          SHMEMI_EPOCH_SHIFT !=
      epoch)
    return false;
  uint64_t data;
  int sender = (team.rank ? team.rank : team.members.size) - 1;
  return shmemi_packet_load(shmemi_packet_at(team, team.words, tag, sender, 0), tag, &data) >>
         SHMEMI_SIGNATURE_BITS;
}

SHMEMI_ALWAYS_INLINE uint64_t shmemi_packet_await(shmemi_call_t call, shmemi_team_t team,
                                                  shmemi_tag_t tag, int sender, uint32_t index) {
  const uint64_t *packet = shmemi_packet_at(team, team.words, tag, sender, index);
  uint64_t data;
  uint32_t unlike;
  uint32_t polls = 0;
  while ((unlike = shmemi_packet_load(packet, tag, &data)) >> SHMEMI_SIGNATURE_BITS) {
    if (!shmemi_wait_count(&polls)) continue;
    if (shmemi_neighbour_sends_no_packets(team, tag)) break;
    shmemi_check_wait_for(&polls, call, team, sender);
  }
  shmemi_require_agreement(shmemi_alone(call), !unlike);
  return data;
}

/* Up to 8 bytes of this PE's own buffers, at any alignment. */
SHMEMI_ALWAYS_INLINE uint64_t shmemi_bytes_load(const char *source, uint32_t size) {
  uint32_t width = shmemi_common_width((uintptr_t)source | size);
  uint64_t data = 0;
  SHMEMI_NO_UNROLL
  for (uint32_t at = 0; at < size; at += width)
    data |= shmemi_word_load_relaxed(source + at, width) << 8 * at;
  return data;
}

SHMEMI_ALWAYS_INLINE void shmemi_bytes_store(char *dest, uint64_t data, uint32_t size) {
  uint32_t width = shmemi_common_width((uintptr_t)dest | size);
  SHMEMI_NO_UNROLL
  for (uint32_t at = 0; at < size; at += width)
    shmemi_word_store_relaxed(dest + at, data >> 8 * at, width);
}

/* The bytes of data in a packet of a sender that has `size` in all. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_packet_size(uint32_t size, uint32_t index) {
  return shmemi_min32(size - index * SHMEMI_PACKET_DATA, SHMEMI_PACKET_DATA);
}

SHMEMI_ALWAYS_INLINE uint32_t shmemi_packet_count(uint32_t size) {
  return size ? (size - 1) / SHMEMI_PACKET_DATA + 1 : 1;
}

/* Threads take a PE's packets in a row of a power of two, which spares them a division. */
SHMEMI_ALWAYS_INLINE uint32_t shmemi_row_bits(uint32_t count) {
  return shmemi_highest_bit32(2 * count - 1);
}

/* Sends this PE's packets, to itself too. Returns the call's tag once all of source has been read,
 * so dest may be the same. */
SHMEMI_ALWAYS_INLINE shmemi_tag_t shmemi_packets_send(shmemi_call_t call, shmemi_team_t team,
                                                      shmemi_collective_t args) {
  uint32_t size = (uint32_t)args.size;
#ifdef __clang_analyzer__
  __builtin_assume(team.words); /* the packets lie among them */
#endif
  shmemi_scope_sync(call.scope);
  shmemi_turn_t turn = shmemi_next_turn(team, SHMEMI_TEAM_SMALL_CALLS);
  shmemi_tag_t tag = shmemi_tag(turn.number, shmemi_call_signature(args), size);
  if (args.kind == SHMEMI_BROADCAST && team.rank != args.root) size = 0;
  uint32_t stride = shmemi_is_personal(args.kind) ? size : 0;
  uint32_t count = shmemi_packet_count(size);
  uint32_t bits = shmemi_row_bits(count);
  bool is_mapped =
      !size || shmemi_access(call, args.source, size + stride * (uint32_t)(team.members.size - 1),
                             shmemi_job.pe, SHMEMI_FOR_POINTER);
  SHMEMI_NO_UNROLL
  for (uint32_t i = shmemi_scope_rank(call.scope); i < (uint32_t)team.members.size << bits;
       i += shmemi_scope_size(call.scope)) {
    uint32_t rank = i >> bits;
    uint32_t index = i & ((1U << bits) - 1);
    if (index >= count) continue;
    uint64_t *words = shmemi_words_of(team, (int)rank);
    const char *source = args.source + rank * stride + index * SHMEMI_PACKET_DATA;
    uint32_t bytes = shmemi_packet_size(size, index);
    uint64_t data = SHMEMI_LIKELY(is_mapped)
                        ? shmemi_bytes_load(source, bytes)
                        : shmemi_get_through_host(call.routine, source, bytes, shmemi_job.pe);
    shmemi_packet_send(shmemi_packet_at(team, words, tag, team.rank, index), data, tag);
  }
  shmemi_require_only_caller(call, turn);
  if (shmemi_scope_leads(call.scope))
    shmemi_word_store_relaxed(team.words + SHMEMI_TEAM_SMALL_CALLS, turn.number, 4);
  return tag;
}

SHMEMI_ALWAYS_INLINE void shmemi_packets_unpack(shmemi_call_t call, shmemi_team_t team,
                                                shmemi_collective_t args, shmemi_tag_t tag) {
  uint32_t size = (uint32_t)args.size;
  uint32_t count = shmemi_packet_count(size);
  uint32_t bits = shmemi_row_bits(count);
  bool is_broadcast = args.kind == SHMEMI_BROADCAST;
  SHMEMI_NO_UNROLL
  for (uint32_t i = shmemi_scope_rank(call.scope); i < (uint32_t)team.members.size << bits;
       i += shmemi_scope_size(call.scope)) {
    int sender = (int)(i >> bits);
    uint32_t index = i & ((1U << bits) - 1);
    if (index >= count) continue;
    bool is_empty = !size || (is_broadcast && sender != args.root);
    if (is_empty && index) continue;
    uint64_t data = shmemi_packet_await(call, team, tag, sender, index);
    if (is_empty) continue;
    uint32_t offset = (is_broadcast ? 0 : (uint32_t)sender * size) + index * SHMEMI_PACKET_DATA;
    shmemi_bytes_store(args.dest + offset, data, shmemi_packet_size(size, index));
  }
}

/* Every PE combines the same data in the order of the ranks, so all get the same bits. */
SHMEMI_ALWAYS_INLINE void shmemi_packets_combine(shmemi_call_t call, shmemi_team_t team,
                                                 shmemi_collective_t args, shmemi_tag_t tag) {
  uint32_t size = (uint32_t)args.size;
  bool is_mapped = !size || shmemi_access(call, args.dest, size, shmemi_job.pe, SHMEMI_FOR_POINTER);
  SHMEMI_NO_UNROLL
  for (uint32_t index = shmemi_scope_rank(call.scope); index < shmemi_packet_count(size);
       index += shmemi_scope_size(call.scope)) {
    shmemi_unit_t total = {0, 0};
    SHMEMI_NO_UNROLL
    for (int sender = 0; sender < team.members.size; sender++) {
      shmemi_unit_t data = {shmemi_packet_await(call, team, tag, sender, index), 0};
      SHMEMI_WITH_CONSTANT_REDUCER(args.reducer,
                                   total = shmemi_accumulate(constant, total, data, sender == 0));
    }
    char *dest = args.dest + index * SHMEMI_PACKET_DATA;
    uint64_t result = shmemi_result(args.reducer, total, team.members.size).low;
    if (SHMEMI_LIKELY(is_mapped))
      shmemi_bytes_store(dest, result, shmemi_packet_size(size, index));
    else
      shmemi_put_through_host(call.routine, dest, result, shmemi_packet_size(size, index),
                              shmemi_job.pe);
  }
}

/* Ends a call. Tags come round again after 2^19 calls, when a packet left from a larger call would
 * pass for a new one. So each buffer is cleared every 2^18 calls, once all its packets have been
 * read. */
SHMEMI_ALWAYS_INLINE void shmemi_packets_retire(shmemi_call_t call, shmemi_team_t team,
                                                shmemi_tag_t tag) {
  shmemi_scope_sync(call.scope);
  if (SHMEMI_LIKELY(shmemi_tag_number(tag) % (1U << 18) > 1)) return;
  SHMEMI_NO_UNROLL
  for (uint32_t i = shmemi_scope_rank(call.scope);
       i < (uint32_t)team.members.size * SHMEMI_PACKETS_PER_SENDER;
       i += shmemi_scope_size(call.scope))
    shmemi_packet_send(shmemi_packet_at(team, team.words, tag, 0, i), 0, shmemi_tag_t{0, 0});
  shmemi_system_fence();
  shmemi_scope_sync(call.scope);
}

/* Makes the whole call and returns true, if this is its algorithm. */
SHMEMI_ALWAYS_INLINE bool shmemi_try_packets(shmemi_call_t call, shmemi_collective_t args) {
  shmemi_team_t team = shmemi_team_of(call, args.team);
  shmemi_team_facts_t facts = {team.members.size, false, team.packets != 0, 0};
  if (shmemi_choose_algorithm(SHMEMI_FROM_KERNEL, args.kind, args.size, facts) != SHMEMI_IN_PACKETS)
    return false;
  shmemi_tag_t tag = shmemi_packets_send(call, team, args);
  if (shmemi_combines(args.kind))
    shmemi_packets_combine(call, team, args, tag);
  else
    shmemi_packets_unpack(call, team, args, tag);
  shmemi_packets_retire(call, team, tag);
  return true;
}
#endif

#endif
