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

static int open_own_part(bool prefers_ucx) {
  int status = network_choose(prefers_ucx);
  if (status || node_is_whole_job()) return status;
  adoption_t adoption = threads_begin_adoption();
  status = remote_open();
  threads_end_adoption(adoption);
  return status;
}

/* The devices that UCX has found may be on separate fabrics, where MPI still has a way. */
static int join_network(int status, bool prefers_ucx) {
  status = bootstrap_agree(&node.bootstrap, status ? status : open_own_part(prefers_ucx));
  if (!status && !node_is_whole_job()) status = node.network->connect();
  if (status != SHMEMX_ERR_SYSTEM || !prefers_ucx) return status;
  if (node.pe == 0) log_line("warning", "using MPI, without RDMA of our own: %s", failure_cause());
  remote_close();
  return join_network(SHMEMX_SUCCESS, false);
}

/* All that uses the bootstrap. Nobody watches for dead PEs yet, so a failure ends no process. */
static int connect_pes(bootstrap_t bootstrap) {
  int status = node_connect(bootstrap);
  node.progress.fail_job = fail_job;
  bool prefers_ucx = !status && network_prefers_ucx();
  if (!status) status = join_network(teams_open(&team_table_listener), prefers_ucx);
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

/* MPI stays usable until it is finalized, which each PE does in its own time. */
void connection_keep_at_exit(void) {
  if (is_joined && !node_is_whole_job() && !node.network->halt) node.network->disconnect();
}

void connection_part_at_exit(void) {
  connection_keep_at_exit();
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
