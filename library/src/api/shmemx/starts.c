/* The ways to start that need no MPI. */
#include "base/log.h"
#include "base/std_fds.h"
#include "job/job.h"

int shmemx_get_uniqueid(shmemx_uniqueid_t *id) {
  std_fds_reserve();
  int status =
      id ? bootstrap_make_unique_id(id) : fail_because(SHMEMX_ERR_INVALID, "the id is NULL");
  std_fds_release();
  return log_failure(__func__, status);
}

int shmemx_init_uniqueid(const shmemx_uniqueid_t *id, int pe, int npes) {
  bootstrap_t bootstrap;
  int status = job_begin_start(pe, npes);
  std_fds_reserve();
  if (!status) status = bootstrap_open_unique_id(&bootstrap, id, pe, npes);
  std_fds_release();
  return job_finish_start(__func__, status, &bootstrap);
}

int shmemx_init_allgather(shmemx_allgather_t allgather, void *context, int pe, int npes) {
  bootstrap_t bootstrap;
  int status = job_begin_start(pe, npes);
  if (!status) status = bootstrap_open_callback(&bootstrap, allgather, context, pe, npes);
  return job_finish_start(__func__, status, &bootstrap);
}
