#include "bootstrap/bootstrap.h"

#include <string.h>

#include "base/config.h"
#include "base/log.h"
#include "base/system/os.h"
#include "base/wait.h"

enum { CAUSE_BYTES = 320 };

static int gather_own(const void *own, void *all, size_t size) {
  memcpy(all, own, size);
  return SHMEMX_SUCCESS;
}

bootstrap_t bootstrap_alone(void) {
  static const bootstrap_ops_t ops = {.allgather = gather_own};
  return (bootstrap_t){&ops, .pe = 0, .npes = 1};
}

/* A bad setting leaves the time-out unread. The PE still joins, so that all learn of the fault. */
uint64_t bootstrap_deadline(void) {
  enum { SECONDS_IF_UNREAD = 10 };
  double seconds = config.bootstrap_timeout > 0 ? config.bootstrap_timeout : SECONDS_IF_UNREAD;
  return clock_ns() + (uint64_t)(seconds * 1e9);
}

/* Gives every PE the cause that PE `first` has recorded. */
static int share_cause(const bootstrap_t *bootstrap, int first, int status, char *all) {
  char own[CAUSE_BYTES] = "";
  snprintf(own, sizeof own, "%.*s", CAUSE_BYTES - 1, failure_cause());
  if (bootstrap->ops->allgather(own, all, sizeof own))
    return fail_because(status, "PE %d could not start", first);
  if (first == bootstrap->pe) return status;
  return fail_because(status, "on PE %d: %.*s", first, CAUSE_BYTES - 1,
                      all + (size_t)first * CAUSE_BYTES);
}

/* Kept, so that only a start's first agreement can lack memory. A PE that skipped a later one would
 * be out of step with the others. Only the pages in use cost anything. */
static void *room_for_causes(int npes) {
  static void *room;
  static size_t size;
  if (room && size >= (size_t)npes * CAUSE_BYTES) return room;
  os_unmap(room, size);
  size = (size_t)npes * CAUSE_BYTES;
  room = os_map_private(size);
  return room;
}

int bootstrap_agree(const bootstrap_t *bootstrap, int status) {
  int *statuses = room_for_causes(bootstrap->npes);
  if (!statuses) return SHMEMX_ERR_NO_MEMORY;
  int result = bootstrap->ops->allgather(&status, statuses, sizeof status);
  for (int pe = 0; !result && pe < bootstrap->npes; pe++)
    if (statuses[pe]) result = share_cause(bootstrap, pe, statuses[pe], (char *)statuses);
  return result;
}
