# shellcheck shell=bash
# What the release checks share. Each is run as SCRIPT CASE SOURCE BUILD, and works in an empty
# folder outside the checkout. CMakeLists.txt describes the build in these variables:
#   WITH_MPI     1 or 0
#   LIB_DIR      the installed library's folder, under the prefix
#   GPU_COMPILE  the GPU compiler's command, or nothing
set -euo pipefail
shopt -s nullglob
# shellcheck disable=SC2034 # for the scripts that source this
case_name=$1 source=$2 build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset LD_LIBRARY_PATH

fail() {
  echo "$*" >&2
  exit 1
}

skip() {
  echo "skipped: $*"
  exit 77
}

# Usage: run_job PREFIX PROGRAM [arguments]
# Runs three PEs with the oshrun under PREFIX. A build without MPI has none, and runs one PE.
run_job() {
  if ((WITH_MPI)); then
    "$1/bin/oshrun" -np 3 "${@:2}"
  else
    LD_LIBRARY_PATH=$1/$LIB_DIR:$1/lib "${@:2}"
  fi
}
