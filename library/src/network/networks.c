#include "network/networks.h"

#include "base/config.h"
#include "base/log.h"
#include "bootstrap/node.h"

bool network_prefers_ucx(void) {
  if (!node.bootstrap.ops->is_mpi || node.transport != TRANSPORT_AUTO || node_is_whole_job())
    return false;
  int status = SHMEMX_ERR_UNSUPPORTED;
#ifdef SLABSHMEM_WITH_UCX
  if (network_ucx_finds_rdma()) status = SHMEMX_SUCCESS;
#endif
  return !bootstrap_agree(&node.bootstrap, status);
}

int network_choose(bool prefers_ucx) {
  bool is_mpi = node.bootstrap.ops->is_mpi;
  if (node.transport == TRANSPORT_MPI && !is_mpi && node.npes > 1)
    return fail_because(SHMEMX_ERR_UNSUPPORTED,
                        "ROCSHMEM_TRANSPORT=mpi needs a job that starts through MPI; use ucx");
#ifdef SLABSHMEM_WITH_UCX
  node.network = &network_ucx;
#endif
#ifdef SLABSHMEM_WITH_MPI
  if (is_mpi && node.transport != TRANSPORT_UCX && !prefers_ucx) node.network = &network_mpi;
#endif
  (void)prefers_ucx;
  if (node.network || node_is_whole_job()) return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_UNSUPPORTED, "%s, which this build lacks; set SLABSHMEM_UCX",
                      node.transport == TRANSPORT_UCX
                          ? "ROCSHMEM_TRANSPORT=ucx needs UCX"
                          : "the PEs are on several nodes or in several network namespaces, and a "
                            "job without MPI joins those through UCX");
}
