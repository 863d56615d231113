#!/usr/bin/env bash
# Usage: layers.sh SOURCE
# Checks the rules of docs/architecture.md that a search can: what may include or call what.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
source=$(readlink -f "$1")
status=0

# Usage: includes_point_down IS_RELATIVE LAYER...
includes_point_down() {
  find . -type f -printf '%P\n' | sort | xargs awk -v is_relative="$1" -v layers="${*:2}" -f "$here/layers.awk" || status=1
}

# Usage: forbid REASON PATTERN [pattern of the paths that may match]
forbid() {
  if grep -rnE "$2" . | grep -Ev "^\./(${3:-$})"; then
    echo "^ $1"
    status=1
  fi
}

cd "$source/include/shmem"
includes_point_down 1 slabshmem/api/,shmem.h,pshmem.h slabshmem/{arch,abi}/ shmemx.h slabshmem/{comm,collectives}/ \
  slabshmem/slab/{records/,bins/,mspace/,} slabshmem/kernel_routines.h shmemx_ slabshmem/compat/ rocshmem/,nvshmem,mpp/

cd "$source/library/src"
includes_point_down 0 base/{,system/} process/mpi/ bootstrap/{,unique_id/} process/ network/{,mpi/,ucx/} team/ \
  gpu/{kernels/{grid,collective/,},runtime/,} copy/ strategies/ report/ memory/{segment,region,check,heap,slab}/ route/ messages/ rma/ queue/ \
  collectives/ proxy/ device_state/ stream/ job/ api/{,shmem/,shmemx/,compat/}

if find . "$source/include" -type f -printf '%h\n' | sort | uniq -c | awk '$1 > 24' | grep .; then
  echo "^ split a folder that has more than 24 files"
  status=1
fi

forbid "only the paths that a build without MPI leaves out may use it" '<(shmemx_)?mpi\.h>' '[^:]*/mpi'
forbid "UCX belongs in network/ucx" '<uc[pst]/' network/ucx/
forbid "hwloc belongs in bootstrap" '<hwloc' bootstrap/
forbid "the GPU's runtime belongs in gpu/runtime and gpu/kernels" '<(cuda|hip/)' 'gpu/(runtime|kernels)/'

# A variable at file scope whose type is a function pointer, written out or through a typedef.
typedefs=$(grep -rhoP '^typedef [^(]*\(\*\K\w+' . "$source/include" | paste -sd '|')
forbid "pass a parameter or a table of operations, in place of a global function pointer" \
  "^(static |extern )[^(=]*\(\*\w+\)\(|^(static |extern )?($typedefs) \w+( =|;)"

for folder in memory network copy route messages queue; do
  cd "$source/library/src/$folder"
  forbid "$folder/ returns a status, and leaves it to its callers to end the job" '\bjob_(fail|require)\('
done
cd "$source/library/src/strategies"
forbid "strategies know nothing of jobs or GPUs" '#include "(bootstrap|process|team|gpu)/'
exit $status
