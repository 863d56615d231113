#!/usr/bin/env bash
# Checks that what programs rely on still holds: the symbols, the manual's code, and the CMake options.
# shellcheck source=tests/release/common.sh
source "$(dirname "$0")/common.sh"
strict=(-std=c11 -Wall -Wextra -Wno-missing-field-initializers -Werror)

# The list leaves out the profiling names, since each standard name is an alias of one.
symbols() {
  nm -D --defined-only "$build/lib/libslabshmem.so" | awk '{ print $3 }' | LC_ALL=C sort >all
  sed -n 's/^p//p' all >profiled
  grep -Ev '^(p|__hipRegisterVar$)' all >exported # only a HIP build has the second
  local list=$source/tests/release/symbols.txt
  LC_ALL=C sort "$list" >expected
  ((WITH_MPI)) || sed -i -E '/^(MPI_|mpi_|shmemx_init_comm$)/d' expected
  LC_ALL=C comm -23 expected exported | grep . && fail "these released symbols are gone"
  LC_ALL=C comm -13 expected exported | grep . && fail "these symbols are new: hide them, or add them to $list"
  grep -Ev '^(shmemx_|shmemi_|MPI_|mpi_|__register_atfork$)' exported | diff - profiled || fail "the profiling names differ"
}

# Every C and CUDA block of the manual is a whole program or source file.
extract_blocks() {
  awk '/^```(c|cuda)$/ { file = "block" ++count ($0 == "```c" ? ".c" : ".cu"); next }
       /^```/ { file = "" }
       file { print >file }' "$source/README.md" "$source"/docs/*.md
  ((WITH_MPI)) || grep -lE 'mpi\.h|rocshmem\.hpp' block* | xargs rm -f || true
}

docs() {
  extract_blocks
  local file
  for file in block*.c; do
    "$build/bin/oshcc" "${strict[@]}" "$file" -o program
    run_job "$build" ./program
  done
}

docs_for_gpu() {
  local file flags gpu_compile
  IFS=';' read -ra gpu_compile <<<"${GPU_COMPILE-}"
  ((${#gpu_compile[@]})) || skip "this build has no GPU support"
  extract_blocks
  read -ra flags < <("$build/bin/oshcc" --showme:compile)
  for file in block*.cu; do "${gpu_compile[@]}" -std=c++17 "${flags[@]}" -c "$file" -o object.o; done
}

# Usage: expect_flags "CMAKE OPTIONS" PATTERN...
# Configures a new build, and looks for each pattern in the rules that CMake writes.
expect_flags() {
  local pattern options
  read -ra options <<<"$1"
  rm -rf out
  cmake -S "$source" -B out --log-level=WARNING -DBUILD_TESTING=OFF -DSLABSHMEM_MPI="$WITH_MPI" "${options[@]}"
  for pattern in "${@:2}"; do
    grep -rqE --include='*.make' --include='*.ninja' -e "$pattern" out || fail "$1 does not give $pattern"
  done
}

options() {
  expect_flags "-DSLABSHMEM_GPU=none -DSLABSHMEM_WERROR=ON -DSLABSHMEM_DEFAULT_STRATEGY=single" \
    -Werror 'DEFAULT_STRATEGY=\W*single' runtime/none.c
  [[ ! -e out/tests ]] || fail "BUILD_TESTING=OFF builds tests"
}

cuda_options() {
  local compiler
  compiler=$(command -v nvcc) || skip "there is no nvcc"
  expect_flags "-DSLABSHMEM_GPU=cuda -DSLABSHMEM_NVCC=$compiler -DSLABSHMEM_GPU_ARCH=80;89 -DCMAKE_CUDA_FLAGS=-DOWN_FLAG" \
    compute_80,sm_80 compute_89,sm_89 OWN_FLAG
}

hip_options() {
  local compiler
  compiler=$(command -v hipcc) || skip "there is no hipcc"
  expect_flags "-DSLABSHMEM_GPU=hip -DSLABSHMEM_HIPCC=$compiler -DSLABSHMEM_GPU_ARCH=gfx908;gfx1030" \
    "$compiler --offload-arch=gfx908 --offload-arch=gfx1030"
}

"$case_name"
