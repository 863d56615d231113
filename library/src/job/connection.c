#include "job/connection.h"

#include "base/config.h"
#include "base/std_fds.h"
#include "base/system/threads.h"
#include "bootstrap/launchers.h"
#include "device_state/team_table.h"
#include "memory/segment/static_segments.h"
#include "messages/client.h"
#include "network/networks.h"
#include "process/static_data.h"
#include "team/team.h"

static bool is_joined; /* other PEs count on this one until it has parted */

void connection_prepare(void) {
  static_data_prepare();
  config_read(false);
}

static void fail_job(const char *routine) { job_fail(routine, "%s", failure_cause()); }

static int open_own_part(void) {
  node.progress.fail_job = fail_job;
  int status = network_choose();
  if (!status) status = teams_open(&team_table_listener);
  if (status || node_is_whole_job()) return status;
  adoption_t adoption = threads_begin_adoption();
  status = remote_open();
  threads_end_adoption(adoption);
  return status;
}

/* All that uses the bootstrap. Nobody watches for dead PEs yet, so a failure ends no process. */
static int connect_pes(bootstrap_t bootstrap) {
  int status = node_connect(bootstrap);
  if (!status) status = bootstrap_agree(&bootstrap, open_own_part());
  if (!status && !node_is_whole_job() && node.network->connect) status = node.network->connect();
  if (bootstrap.ops->finish) bootstrap.ops->finish(status == SHMEMX_SUCCESS);
  return status;
}

int connection_open(bootstrap_t bootstrap, const char *routine, const ending_listener_t *listener) {
  std_fds_reserve();
  int status = connect_pes(bootstrap);
  std_fds_release();
  if (status) return status;
  is_joined = true;
  if (!ending_watch(listener)) fail_job(routine);
  launchers_claim_rank();
  return static_segments_open(routine);
}

void connection_part(void) {
  if (!is_joined) return;
  is_joined = false;
  node_leave();
  remote_disconnect();
}

/* MPI stays usable until it is finalized. */
void connection_part_at_exit(void) {
  if (!node.network || !node.network->halt) return;
  connection_part();
  node.network->halt();
}

void connection_close(void) {
  connection_part();
  ending_unwatch();
  static_segments_close();
  teams_close();
  remote_close();
  node_disconnect();
}
