/* The network back ends. Each exists only in a build with its library. */
#ifndef NETWORK_NETWORKS_H
#define NETWORK_NETWORKS_H

#include "bootstrap/network.h"

extern const network_t network_mpi;
extern const network_t network_ucx;

/* For when MPI is finalized while its back end is open. It does not go through the gate. */
void network_mpi_cancel_receives(void);

bool network_ucx_finds_rdma(void);

/* Collective. Whether a job that has started through MPI is better off with UCX, since that finds
 * an RDMA device for every PE. */
bool network_prefers_ucx(void);

/* Sets node.network by that, by the way the job started and by ROCSHMEM_TRANSPORT. Returns a
 * status, which is a failure if the job needs a back end that it cannot have. */
int network_choose(bool prefers_ucx);

#endif
