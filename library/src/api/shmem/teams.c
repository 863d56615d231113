/* Making, asking about and destroying teams. */
#include <slabshmem/compat/entry.h>

#include "api/entry.h"
#include "device_state/channels.h"

team_t *team_of(const char *routine, shmem_team_t handle) {
  if (handle == SHMEM_TEAM_INVALID) return NULL;
  require_initialized(routine);
  team_t *team = team_at((uintptr_t)handle - 1);
  if (!team || !team->has_handle)
    job_fail(routine, "%p is no team, or it has been destroyed", (void *)handle);
  return team;
}

ROUTINE(int, shmem_team_my_pe, (shmem_team_t team)) {
  return team ? team_of(NAME, team)->rank : -1;
}

ROUTINE(int, shmem_team_n_pes, (shmem_team_t team)) {
  return team ? team_of(NAME, team)->members.size : -1;
}

ROUTINE(int, shmem_team_get_config,
        (shmem_team_t team, long config_mask, shmem_team_config_t *config)) {
  const team_t *own = team_of(NAME, team);
  if (!own || config_mask & ~SHMEM_TEAM_NUM_CONTEXTS || (config_mask && !config))
    return SHMEMX_ERR_INVALID;
  if (config_mask) *config = own->config;
  return 0;
}

ROUTINE(int, shmem_team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team)) {
  const team_t *from = team_of(NAME, src_team);
  const team_t *to = team_of(NAME, dest_team);
  if (!from || !to || src_pe < 0 || src_pe >= from->members.size) return -1;
  return members_rank(to->members, team_pe(from, src_pe));
}

static bool is_valid_config(const char *routine, const shmem_team_config_t *config, long mask) {
  if (!mask || (mask == SHMEM_TEAM_NUM_CONTEXTS && config && config->num_contexts >= 0))
    return true;
  log_line(routine, "the team's configuration or its mask is invalid");
  return false;
}

static shmem_team_t hand_out(team_t *team, const shmem_team_config_t *config, long mask) {
  if (team && mask) team->config = *config;
  return team_handle(team);
}

static bool lies_within(members_t ranks, int size) {
  int64_t last = ranks.start + ((int64_t)ranks.size - 1) * ranks.stride;
  return ranks.size > 0 && (ranks.stride || ranks.size == 1) && ranks.start >= 0 &&
         ranks.start < size && last >= 0 && last < size;
}

static int refuse_ranks(team_t *parent, const char *routine, members_t ranks) {
  return report_once(
      parent, routine,
      fail_because(SHMEMX_ERR_INVALID, "start %d, stride %d and size %d are no PEs of a team of %d",
                   ranks.start, ranks.stride, ranks.size, parent->members.size));
}

ROUTINE(int, shmem_team_split_strided,
        (shmem_team_t parent_team, int start, int stride, int size,
         const shmem_team_config_t *config, long config_mask, shmem_team_t *new_team)) {
  team_t *parent = team_of(NAME, parent_team);
  members_t ranks = {start, stride, size};
  *new_team = SHMEM_TEAM_INVALID;
  if (!parent || !is_valid_config(NAME, config, config_mask)) return SHMEMX_ERR_INVALID;
  if (!lies_within(ranks, parent->members.size)) return refuse_ranks(parent, NAME, ranks);
  uint64_t arguments =
      digest_add(digest_add(digest_add(0, (uint64_t)start), (uint64_t)stride), (uint64_t)size);
  team_t *made;
  if (!team_split(parent, NAME, (uint32_t)arguments, ranks, &made)) return SHMEMX_ERR_NO_MEMORY;
  *new_team = hand_out(made, config, config_mask);
  return 0;
}

/* The team that a PE has named in the parent's last gather. */
static members_t named_by(const team_t *parent, int rank) {
  members_t ranks;
  memcpy(&ranks, team_gathered(parent, rank), sizeof ranks);
  if (ranks.size == 1) ranks.stride = 1;
  return ranks;
}

static void require_members_agree(const team_t *parent, const char *routine) {
  members_t own = named_by(parent, parent->rank);
  for (int i = 0; i < own.size; i++) {
    int rank = members_pe(own, i);
    members_t theirs = named_by(parent, rank);
    if (memcmp(&own, &theirs, sizeof own) != 0)
      job_fail(routine, "the new team includes PE %d, which has asked for another team",
               team_pe(parent, rank));
  }
}

int shmemi_split_disjoint(const char *routine, shmem_team_t parent_team, int start, int stride,
                          int size, const shmem_team_config_t *config, long config_mask,
                          shmem_team_t *new_team) {
  team_t *parent = team_of(routine, parent_team);
  members_t ranks = {start, stride, size};
  *new_team = SHMEM_TEAM_INVALID;
  if (!parent || !is_valid_config(routine, config, config_mask)) return SHMEMX_ERR_INVALID;
  TEAM_ENTER(parent, routine);
  team_gather(parent, (call_t){routine, CALL_SPLIT, 0}, &ranks, sizeof ranks);
  for (int rank = 0; rank < parent->members.size; rank++)
    if (!lies_within(named_by(parent, rank), parent->members.size))
      return refuse_ranks(parent, routine, named_by(parent, rank));
  require_members_agree(parent, routine);
  team_t *made;
  if (!team_split(parent, routine, 0, ranks, &made)) return SHMEMX_ERR_NO_MEMORY;
  *new_team = hand_out(made, config, config_mask);
  return 0;
}

ROUTINE(int, shmem_team_split_2d,
        (shmem_team_t parent_team, int xrange, const shmem_team_config_t *xaxis_config,
         long xaxis_mask, shmem_team_t *xaxis_team, const shmem_team_config_t *yaxis_config,
         long yaxis_mask, shmem_team_t *yaxis_team)) {
  team_t *parent = team_of(NAME, parent_team);
  *xaxis_team = *yaxis_team = SHMEM_TEAM_INVALID;
  if (!parent || !is_valid_config(NAME, xaxis_config, xaxis_mask) ||
      !is_valid_config(NAME, yaxis_config, yaxis_mask))
    return SHMEMX_ERR_INVALID;
  if (xrange < 1)
    return report_once(
        parent, NAME,
        fail_because(SHMEMX_ERR_INVALID, "xrange is %d, and must be positive", xrange));

  int size = parent->members.size;
  int width = xrange < size ? xrange : size;
  int x = parent->rank % width;
  int row_start = parent->rank - x;
  members_t row = {row_start, 1, size - row_start < width ? size - row_start : width};
  members_t column = {x, width, (size - x - 1) / width + 1};
  team_t *across;
  team_t *down;
  TEAM_ENTER(parent, NAME);
  if (!team_split(parent, NAME, (uint32_t)width, row, &across)) return SHMEMX_ERR_NO_MEMORY;
  if (!team_split(parent, NAME, (uint32_t)width, column, &down)) {
    team_release(across);
    return SHMEMX_ERR_NO_MEMORY;
  }
  *xaxis_team = hand_out(across, xaxis_config, xaxis_mask);
  *yaxis_team = hand_out(down, yaxis_config, yaxis_mask);
  return 0;
}

int shmemx_team_create(const int *pes, int count, int tag, shmem_team_t *team) {
  require_initialized(__func__);
  team_t *made = NULL;
  int status = team ? team_create(__func__, pes, count, tag, &made)
                    : fail_because(SHMEMX_ERR_INVALID, "team is NULL");
  if (team) *team = team_handle(made);
  return log_failure(__func__, status);
}

ROUTINE(void, shmem_team_destroy, (shmem_team_t team)) {
  if (!team || ending_has_begun()) return;
  team_t *own = team_of(NAME, team);
  if (team_is_predefined(own)) job_fail(NAME, "a predefined team cannot be destroyed");
  RANGE(NAME, 0);
  rma_complete(NAME);
  contexts_destroy(team);
  job_require(NAME, channel_finish(own));
  team_sync(own, (call_t){NAME, CALL_TEAM_DESTROY, 0});
  own->has_handle = false;
  team_release(own);
}
