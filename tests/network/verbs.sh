#!/usr/bin/env bash
# Usage: verbs.sh BUILD
# The jobs for a machine with an RDMA device, such as the guest of scripts/with-verbs. It needs root.
set -uo pipefail
programs=$1/tests/bin oshrun=$1/bin/oshrun status=0

# Usage: job PES PROGRAM [CASE]
job() {
  SECONDS=0
  "$oshrun" -np "$1" --mca pml ob1 --mca btl self,vader "$programs/$2" "${@:3}" && result=passed || result=FAILED status=1
  echo "${*:2}: $result in $SECONDS s"
}

export UCX_ZCOPY_THRESH=16k # as on a real card; the software device would copy everything
job 3 rdma_test job_through_mpi_is_one_sided_and_sends_a_neighbours_new_pages
export ROCSHMEM_TRANSPORT=ucx
for program in rdma model_fake rma atomics; do job 2 ${program}_test; done
exit $status
