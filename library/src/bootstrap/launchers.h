/* Recognises, by the environment, the launcher that started this process. */
#ifndef BOOTSTRAP_LAUNCHERS_H
#define BOOTSTRAP_LAUNCHERS_H

#include <stdbool.h>

typedef enum {
  LAUNCHED_ALONE,    /* the process is a job of one PE */
  LAUNCHED_WITH_MPI, /* MPI_COMM_WORLD is the job */
  LAUNCHED_FOREIGN   /* one of several processes that shmem_init has no way to connect */
} launched_t;

/* How a plain shmem_init should start. LAUNCHED_FOREIGN leaves a cause that says what to do. */
launched_t launchers_detect(void);

/* An MPI that does not understand the launcher makes every process a world of its own. Returns
 * false, with a cause, if a world of this size is the result of that. */
bool launchers_check_world(int size);

/* After any start. Programs that this process runs inherit the launcher's variables, and must not
 * claim its place in the job. */
void launchers_claim_rank(void);

#endif
