#!/usr/bin/env bash
# Builds and runs programs as a user does, with the tools and the public headers.
# shellcheck source=tests/release/common.sh
source "$(dirname "$0")/../release/common.sh"
programs=$source/tests/process/programs
strict=(-pedantic -Werror -Wall -Wextra -Wshadow -Wconversion -Wcast-qual -Wundef -Wredundant-decls)
strict_c=(-x c -Wstrict-prototypes -Wdeclaration-after-statement -Wc++-compat "${strict[@]}")
strict_cxx=(-x c++ -Wold-style-cast -Wzero-as-null-pointer-constant "${strict[@]}")

# Usage: use_compilers C CXX
use_compilers() {
  command -v "$1" "$2" >/dev/null || skip "there is no $1"
  export SHMEM_CC=$1 SHMEM_CXX=$2
}

# Usage: check_headers WRAPPER STANDARD FLAGS... <<<HEADERS
# Each header is compiled alone, so that none depends on the one before it.
check_headers() {
  local header
  while read -r header; do echo "#include <$header>" >"${header//\//_}.in"; done
  "$build/bin/$1" "-std=$2" "${@:3}" -fsyntax-only ./*.in
  rm ./*.in
}

# The headers for kernels need C11 or C++17, and MPI's own headers are not ours to judge.
strict_headers() {
  local all host mpi=() folder
  all=$(cd "$source/include/shmem" && find . -type f ! -path './slabshmem/*' -printf '%P\n')
  ((WITH_MPI)) || all=$(grep -Ev 'mpi|rocshmem' <<<"$all")
  host=$(grep -E '^(mpp/)?(p?shmem|shmemx|shmemx_strategy)\.h$' <<<"$all")
  for folder in $("$build/bin/oshcc" --showme:compile); do
    [[ $folder == */include/shmem || $folder != -I* ]] || mpi+=(-isystem "${folder#-I}")
  done
  check_headers oshcc c89 "${strict_c[@]}" <<<"$host"
  check_headers oshc++ c++98 "${strict_cxx[@]}" <<<"$host"
  grep '^shmem' <<<"$all" | check_headers oshcc c11 "${strict_c[@]}" "${mpi[@]}"
  check_headers oshc++ c++17 "${strict_cxx[@]}" "${mpi[@]}" <<<"$all"
}

# Usage: build_and_run WRAPPER FILE [flags]
build_and_run() {
  "$build/bin/$1" -pedantic -Werror -Wall -Wextra "${@:3}" "$programs/$2" -o program
  run_job "$build" ./program
}

old_programs() {
  build_and_run oshcc old_versions.c -std=c89
  build_and_run oshcc old_versions.c -std=c11
  build_and_run oshcxx old_versions.c -x c++ -std=c++98
  build_and_run oshCC old_versions.c -x c++ -std=c++17
  build_and_run oshcc lock_profiler.c -std=c11
  build_and_run oshcc lock_profiler.c -std=c11 -Wno-pedantic -DWITHOUT_PSHMEM_H
  build_and_run oshc++ lock_profiler.c -x c++
}

with_gcc() {
  use_compilers gcc g++
  strict_headers
  old_programs
}

with_clang() {
  use_compilers clang clang++
  strict_headers
  old_programs
}

users_mpi_library_may_come_first() {
  local name=${MPI_LIBRARY##*/lib} spelling
  name=${name%%.*}
  for spelling in "-l$name" "-l $name" "$MPI_LIBRARY"; do
    # shellcheck disable=SC2086 # one spelling has two words
    "$build/bin/oshcc" "$programs/mpi_after_shmem.c" $spelling -o program
    run_job "$build" ./program
  done
}

# The launcher's own folder holds a program of this name too.
# Here and below a job runs cat, since MPICH's launcher dies of SIGPIPE if it ends before its input.
first_program_on_path_runs() {
  local name=${LAUNCHER##*/}
  mkdir first
  printf '#!/bin/sh\necho first\ncat\n' >"first/$name"
  chmod +x "first/$name"
  export PATH=$work/first:$PATH
  [[ $("$build/bin/oshrun" -np 1 "$name" </dev/null) == first ]] || fail "oshrun ran another $name"
  [[ $("$build/bin/oshrun" -np 1 sh -c 'printenv PATH; cat' </dev/null) == "$PATH" ]] || fail "oshrun changed PATH"
}

# The other host is this machine, behind a stand-in for ssh that clears the environment as ssh does.
settings_reach_listed_hosts() {
  local name
  # shellcheck disable=SC2016 # for the stand-in to expand
  printf '#!/bin/sh\nshift\nexec env -i PATH=/usr/bin:/bin HOME="$HOME" sh -c "$*"\n' >agent
  chmod +x agent
  echo 127.0.0.2 >hosts
  export OMPI_MCA_plm_rsh_agent=$work/agent PRTE_MCA_plm_ssh_agent=$work/agent HYDRA_LAUNCHER=fork
  export OMPI_MCA_oob_tcp_if_include=lo
  for name in ROCSHMEM_HEAP_SIZE NVSHMEM_SYMMETRIC_SIZE SLABSHMEM_MISSPELT; do
    env "$name=3m" "$build/bin/oshrun" --hostfile hosts -np 1 sh -c "printenv $name; cat" : \
      -np 1 printenv "$name" </dev/null >seen
    [[ $(grep -cx 3m seen) == 2 ]] || fail "$name did not reach both programs"
  done
}

fortran() {
  local module
  "$MPI_FORTRAN" --version &>/dev/null || skip "MPI has no Fortran compiler here"
  for module in mpi mpi_f08; do
    "$MPI_FORTRAN" "-DMPI_MODULE=$module" "$programs/hybrid.F90" "-L$build/lib" -lslabshmem -o program
    run_job "$build" ./program
    run_job "$build" ./program library_outside
  done
}

"$case_name"
