/* What the routines of <shmemx_device.h> call when they run on a CPU thread. */
#include "api/bindings.h"
#include "api/entry.h"
#include "device_state/modules.h"
#include "proxy/requests.h"

uint64_t shmemi_cpu_ask(int layout, const char *routine, const shmemi_request_t *request,
                        void *payload) {
  modules_require_layout(layout);
  if (request->kind == SHMEMI_ASK_COLLECTIVE)
    return (uint64_t)shmemi_collective_on_host(routine, &((shmemi_handed_call_t *)payload)->args);
  return request_serve(routine, request, payload);
}

uint64_t shmemi_cpu_exchange(int layout, const char *routine, shmem_team_t team, uint64_t value) {
  modules_require_layout(layout);
  team_t *own = team_of(routine, team);
  call_t call = {routine, CALL_KERNEL_ROUTINE, 0};
  return team_agree(own, call, &value, sizeof value)
             ? value
             : team_highest(own, call, value) | SHMEMI_DIFFERS;
}

/* The word is that of comm/watchdog.h, but a thread on the CPU reads the time for itself. */
uint32_t shmemi_cpu_wait(int layout, const char *routine, const shmemi_awaited_t *awaited,
                         uint32_t polls) {
  enum { TICK_NS = 10000000, WARNED = 1 << 27, LAST_TICK = WARNED - 1 };
  modules_require_layout(layout);
  ending_leave_if_begun();
  uint32_t now = (uint32_t)(clock_ns() / TICK_NS % LAST_TICK) + 1;
  if (!polls) return now;
  uint64_t waited_ns = (uint64_t)((now - polls) & LAST_TICK) * TICK_NS;
  if (!long_wait_is_due(waited_ns, polls & WARNED)) return polls;
  wait_text_t text = {0};
  wait_text_describe(&text, awaited);
  job_require(routine, long_wait_report(routine, waited_ns, &text));
  return polls | WARNED;
}
