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
  return shmemi_host_exchange(routine, team, value);
}

uint64_t shmemi_host_answer(const char *routine, const shmemi_question_t *question, void *payload) {
  return answer_question(routine, question, payload);
}
