/* What the routines of <shmemx_device.h> call when they run on a CPU thread. */
#include "api/entry.h"
#include "gpu/job/tables.h"
#include "proxy/requests.h"

uint64_t shmemi_cpu_ask(int layout, const char *routine, const shmemi_question_t *question,
                        void *payload) {
  tables_require_layout(layout);
  return answer_question(routine, question, payload);
}

uint64_t shmemi_cpu_exchange(int layout, const char *routine, shmem_team_t team, uint64_t value) {
  tables_require_layout(layout);
  team_t *own = team_of(routine, team);
  call_t call = {routine, CALL_KERNEL_ROUTINE, 0};
  return team_agree(own, call, &value, sizeof value)
             ? value
             : team_highest(own, call, value) | SHMEMI_DIFFERS;
}
