/* Passes one file from each PE of a team to the others of its node. */
#ifndef TEAM_SHARE_FILES_H
#define TEAM_SHARE_FILES_H

#include "team/team.h"

/* Collective. accept is called for each file that comes, and must not keep the descriptor. Returns
 * a status for this PE alone. */
int team_share_files(team_t *team, int file, int (*accept)(void *context, int pe, int file),
                     void *context);

#endif
