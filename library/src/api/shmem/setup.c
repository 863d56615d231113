/* Starting and stopping the library, and asking about the job. */
#include <slabshmem/compat/entry.h>

#include "api/entry.h"

ROUTINE(void, shmem_init, (void)) { job_start(NAME, SHMEM_THREAD_SERIALIZED, false); }

ROUTINE(int, shmem_init_thread, (int requested, int *provided)) {
  if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE) {
    log_line(NAME, "%d is not one of the SHMEM_THREAD_* levels", requested);
    return SHMEMX_ERR_INVALID;
  }
  job_start(NAME, requested, false);
  if (provided) *provided = library.thread_level;
  return 0;
}

/* After a job, its numbers still hold. */
void shmemi_rocshmem_connect(void) {
  if (!node.npes) job_connect("rocshmem_my_pe");
}

void shmemi_rocshmem_init(int thread_level) { job_start("rocshmem_init", thread_level, true); }

ROUTINE(void, start_pes, (int npes)) {
  (void)npes;
  if (!library.depth) job_start(NAME, SHMEM_THREAD_SERIALIZED, false);
}

ROUTINE(void, shmem_finalize, (void)) {
  if (!library.depth || ending_has_begun()) return;
  if (library.depth > 1) {
    rma_quiet(NAME);
    team_sync(team_world, (call_t){NAME, CALL_BARRIER, 0});
    library.depth--;
    return;
  }
  contexts_destroy(SHMEM_TEAM_INVALID);
  job_end(NAME);
}

ROUTINE(void, shmem_global_exit, (int status)) { job_exit(status); }

ROUTINE(void, shmem_query_initialized, (int *initialized)) { *initialized = library.depth > 0; }

ROUTINE(void, shmem_query_thread, (int *provided)) {
  require_initialized(NAME);
  *provided = library.thread_level;
}

static int when_connected(const char *routine, int value) {
  if (!node.npes) require_initialized(routine);
  return value;
}

ROUTINE(int, shmem_my_pe, (void)) { return when_connected(NAME, node.pe); }
ROUTINE(int, shmem_n_pes, (void)) { return when_connected(NAME, node.npes); }
ROUTINE(int, _my_pe, (void)) { return when_connected(NAME, node.pe); }
ROUTINE(int, _num_pes, (void)) { return when_connected(NAME, node.npes); }

ROUTINE(void, shmem_info_get_version, (int *major, int *minor)) {
  *major = SHMEM_MAJOR_VERSION;
  *minor = SHMEM_MINOR_VERSION;
}

ROUTINE(void, shmem_info_get_name, (char *name)) {
  memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

ROUTINE(void, shmem_pcontrol, (int level, ...)) { (void)level; }

void shmemi_fail(const char *routine, const char *message) { job_fail(routine, "%s", message); }
