#include "team/share_files.h"

#include <unistd.h>

static uint64_t fd_tag(const team_t *team, int sender) {
  return ((uint64_t)sender + 1) * MOST_TEAMS + (uint64_t)team_index(team);
}

/* In step k each PE sends to the k-th after it, so few files are ever in flight. */
int team_share_files(team_t *team, int file, int (*accept)(void *context, int pe, int file),
                     void *context) {
  int size = team->near.size;
  int status = SHMEMX_SUCCESS;
  for (int step = 1; step < size; step++) {
    int to = members_pe(team->near, (team->near_rank + step) % size);
    int from = members_pe(team->near, (team->near_rank + size - step) % size);
    fd_send(&node.addresses[members_rank(node.members, to)], fd_tag(team, node.pe), file);
    int received = fd_receive(NULL, fd_tag(team, from));
    if (!status) status = received < 0 ? SHMEMX_ERR_SYSTEM : accept(context, from, received);
    if (received >= 0) close(received);
  }
  return status;
}
