#include "network/networks.h"

#include "base/config.h"
#include "base/log.h"
#include "bootstrap/node.h"

int network_choose(void) {
  bool is_mpi = node.bootstrap.ops->is_mpi;
  if (node.transport == TRANSPORT_MPI && !is_mpi && node.npes > 1)
    return fail_because(SHMEMX_ERR_UNSUPPORTED,
                        "ROCSHMEM_TRANSPORT=mpi needs a job that starts through MPI; use ucx");
#ifdef SLABSHMEM_WITH_UCX
  node.network = &network_ucx;
#endif
#ifdef SLABSHMEM_WITH_MPI
  if (is_mpi && node.transport != TRANSPORT_UCX) node.network = &network_mpi;
#endif
  if (node.network || node_is_whole_job()) return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_UNSUPPORTED, "%s, which this build lacks; set SLABSHMEM_UCX",
                      node.transport == TRANSPORT_UCX
                          ? "ROCSHMEM_TRANSPORT=ucx needs UCX"
                          : "the PEs are on several nodes or in several network namespaces, and a "
                            "job without MPI joins those through UCX");
}
