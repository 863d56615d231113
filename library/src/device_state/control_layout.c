#include "device_state/control_layout.h"

#include "copy/service.h"
#include "device_state/heap_table.h"

/* Packet buffers take memory, so only small teams in the first slots have them. */
enum { PACKET_TEAMS = 32, MOST_PACKET_PES = 16 };
enum { PACKET_BYTES_PER_PE = 2 * SHMEMI_PACKETS_PER_SENDER * SHMEMI_PACKET_BYTES };

static size_t word_bytes(const team_t *team) {
  size_t words = SHMEMI_TEAM_FLAGS;
  for (int distance = 1; distance < team->members.size; distance *= SHMEMI_FAN_OUT + 1)
    words += 2 * (size_t)shmemi_signals_in_round(team->members.size, distance);
  return words * sizeof(uint64_t);
}

static size_t packet_bytes(const team_t *team) {
  return shmemi_min((size_t)team->members.size, MOST_PACKET_PES) * PACKET_BYTES_PER_PE;
}

size_t control_channel_size(int pes) {
  return sizeof(gpu_channel_t) + (size_t)pes * (sizeof(gpu_member_t) + sizeof(gpu_inbox_t));
}

size_t control_channel_offset(const team_t *owner, int slot) {
  int pes = (int)shmemi_min((size_t)owner->near.size, CHANNEL_MOST_PES);
  return MOST_TEAMS * word_bytes(owner) + PACKET_TEAMS * packet_bytes(owner) +
         (pes > 1 ? (size_t)slot * control_channel_size(pes) : 0);
}

size_t control_scratch_offset(const team_t *owner) {
  return control_channel_offset(owner, MOST_TEAMS);
}

size_t control_size(const team_t *owner, shmemx_mem_t memory) {
  bool has_scratch = memory == SHMEMX_MEM_DEVICE && owner->near.size == owner->members.size;
  return control_scratch_offset(owner) + (has_scratch ? SCRATCH_BYTES : 0);
}

shmemi_team_t control_describe(const region_t *control, char *const *peers, const team_t *team) {
  size_t slot = (size_t)team_index(team);
  size_t offset = slot * word_bytes(control->team);
  size_t packets = MOST_TEAMS * word_bytes(control->team) + slot * packet_bytes(control->team);
  bool is_mapped = team->near.size == team->members.size && kernels_reach_peers(control) &&
                   control->link != LINK_NONE;
  bool has_packets = is_mapped && slot < PACKET_TEAMS && team->members.size <= MOST_PACKET_PES;
  return (shmemi_team_t){team->members,
                         team->rank,
                         team_handle(team),
                         (uint64_t *)(void *)(control->segment.base + offset),
                         peers,
                         (uint32_t)offset,
                         has_packets ? (uint32_t)(packets - offset) : 0,
                         is_mapped};
}

int control_clear(const region_t *control, const team_t *team) {
  static char zeros[MOST_PACKET_PES * PACKET_BYTES_PER_PE];
  shmemi_team_t view = control_describe(control, NULL, team);
  int status = copy_now(view.words, zeros, word_bytes(team));
  if (status || !view.packets) return status;
  return copy_now((char *)view.words + view.packets, zeros, packet_bytes(team));
}
