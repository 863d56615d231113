#include "api/bindings.h"

#include <stdlib.h>

#include "api/entry.h"
#include "base/log.h"
#include "base/system/site.h"
#include "base/wait.h"
#include "bootstrap/launchers.h"
#include "device_state/watchdog.h"
#include "gpu/own_gpu.h"
#include "team/barrier.h"

const char *shmemi_failure_cause(void) { return failure_cause(); }

int shmemi_launcher_is_foreign(void) { return launchers_detect() == LAUNCHED_FOREIGN; }

shmemx_mem_t shmemi_heap_memory(shmemx_heap_t heap) {
  return heap_of(__func__, heap)->region.segment.memory;
}

int shmemi_gpu_index(void) { return own_gpu_index(); }

int shmemi_finish_default_stream(void) {
  int status = own_gpu_open();
  return status ? status : gpu_stream_wait(&own_gpu, NULL);
}

int shmemi_stream_is_idle(void *stream) {
  return !own_gpu_open() && gpu_stream_is_idle(&own_gpu, stream);
}

int shmemi_stream_wait_for_event(void *stream, void *event) {
  return gpu_stream_wait_for_event(&own_gpu, stream, event);
}

int shmemi_zero_on_stream(void *dest, size_t size, void *stream) {
  return gpu_zero(&own_gpu, dest, size, stream);
}

/* The default stream is never captured. */
uint64_t shmemi_capture_of(void *stream) {
  gpu_stream_ids_t ids;
  return !stream || own_gpu_open() || gpu_stream_identify(&own_gpu, stream, &ids) ? 0 : ids.capture;
}

static void note_end(void *watch) { atomic_store((atomic_bool *)watch, true); }

int shmemi_graph_watch(void *stream, void **watch) {
  *watch = calloc(1, sizeof(atomic_bool));
  return *watch ? gpu_graph_watch(&own_gpu, stream, note_end, *watch)
                : fail_because(SHMEMX_ERR_NO_MEMORY, "no memory for the library's own records");
}

int shmemi_graph_has_ended(void *watch) {
  bool has_ended = atomic_load((atomic_bool *)watch);
  if (has_ended) free(watch);
  return has_ended;
}

void shmemi_set_wait_listener(wait_listener_t *listener) { wait_set_listener(listener); }

void shmemi_hide_callers(void) { site_hide_callers(); }

void shmemi_survive_failures(void (*escape)(void)) {
  require_initialized(__func__);
  ending_survive_failures(escape);
}

const char *shmemi_job_failure(void) { return ending_failure(); }

void shmemi_set_timeout(uint64_t timeout_ns) { wait_set_timeout(timeout_ns); }

void shmemi_set_stream_timeout(shmem_team_t team, uint64_t timeout_ns) {
  watchdog_set_timeout(team_of(__func__, team), timeout_ns);
}

void shmemi_before_exit(int status) { ending_before_exit(status); }

static call_t call_named(const char *routine) {
  return (call_t){routine, CALL_REDUCE, (uint32_t)digest_add_text(0, routine)};
}

int shmemi_all_equal(const char *routine, shmem_team_t team, uint64_t value) {
  return team_agree(team_of(routine, team), call_named(routine), &value, sizeof value);
}

uint64_t shmemi_highest(const char *routine, shmem_team_t team, uint64_t value) {
  return team_highest(team_of(routine, team), call_named(routine), value);
}
