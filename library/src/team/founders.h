/* How the PEs that make a team from a list agree before they have a team to meet in: by letters,
 * through shared memory on a node and the network between nodes. */
#ifndef TEAM_FOUNDERS_H
#define TEAM_FOUNDERS_H

#include <stdint.h>

typedef struct {
  const char *routine;
  int tag;
  uint64_t digest; /* of the list */
  int count;
  int *pes; /* rising, so that PEs whose lists differ in their order still hear of each other */
  int own;  /* this PE's place in pes */
} founders_t;

/* Not collective. Checks the list, and returns a status. founders_close follows in any case. */
int founders_open(founders_t *founders, const char *routine, const int *pes, int count, int tag);
void founders_close(founders_t *founders);

/* Collective over the list. Ends the job if it hears from a PE whose list differs. */
uint64_t founders_highest(const founders_t *founders, uint64_t value);

#endif
