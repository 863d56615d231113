#include "memory/segment/shared_pages.h"

#include "base/system/os.h"
#include "memory/segment/huge_pages.h"
#include "team/share_files.h"

static int map_peer(void *context, int pe, int file) {
  segment_t *segment = context;
  segment->peers[pe] = os_map_shared(file, segment->size, HUGE_PAGE, NULL);
  return segment->peers[pe] ? SHMEMX_SUCCESS : SHMEMX_ERR_NO_MEMORY;
}

int shared_pages_map_peers(segment_t *segment, team_t *team, call_t call, int file) {
  segment->peers[node.pe] = segment->base;
  return team_status(team, call, team_share_files(team, file, map_peer, segment));
}

void shared_pages_unmap_peers(segment_t *segment) {
  for (int rank = 0; rank < node.members.size; rank++) {
    int pe = members_pe(node.members, rank);
    if (pe != node.pe) os_unmap(segment->peers[pe], segment->size);
  }
}
