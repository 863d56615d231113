/* The barrier, and the few bytes that ride in it. Each PE posts one cache line and reads the
 * others', so comparing their calls and arguments costs nothing more. */
#ifndef RUNTIME_EXCHANGE_H
#define RUNTIME_EXCHANGE_H

#include <stddef.h>

#include "runtime/team.h"

/* PEs must enter calls of the same kind. */
typedef enum {
  CALL_BARRIER,
  CALL_INIT,
  CALL_FINALIZE,
  CALL_SPLIT,
  CALL_TEAM_DESTROY,
  CALL_HEAP_CREATE,
  CALL_HEAP_DESTROY,
  CALL_MALLOC,
  CALL_CALLOC,
  CALL_ALIGN,
  CALL_REALLOC,
  CALL_FREE,
  CALL_SLAB_CREATE,
  CALL_BROADCAST,
  CALL_COLLECT,
  CALL_ALLTOALL,
  CALL_REDUCE,
  CALL_SCAN
} call_kind_t;

typedef struct {
  const char *routine;
  call_kind_t kind;
  uint32_t arguments; /* a digest of those that must be equal */
} call_t;

static inline uint64_t digest_add(uint64_t digest, uint64_t value) {
  digest = (digest + value + 1) * 0x9e3779b97f4a7c15U;
  return digest ^ digest >> 32;
}

/* Each of these is one barrier, and ends the job if the PEs are in different calls. */
void team_sync(team_t *team, call_t call);

/* size is at most NOTE_BYTES. The data can be read until the team's next exchange. */
void team_gather(team_t *team, call_t call, const void *data, size_t size);
const void *team_gathered(const team_t *team, int rank);

/* Whether all PEs passed the same bytes. */
bool team_agree(team_t *team, call_t call, const void *data, size_t size);

/* The status of the first PE that failed, or 0. All PEs learn its failure_cause. */
int team_status(team_t *team, call_t call, int status);

/* A team's last barrier. Nothing rides in it, so each slot is free as soon as its PE is through. */
void team_part(team_t *team);

/* Gives the file of each PE to all others, for accept to map. Returns a status for this PE alone.
 */
int team_share_files(team_t *team, int file, int (*accept)(void *context, int pe, int file),
                     void *context);

#endif
