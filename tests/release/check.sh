#!/usr/bin/env bash
# Usage: check.sh CASE SOURCE BUILD
# Tries one way of getting SlabSHMEM, in an empty folder outside the checkout, with the demo as its job.
set -euo pipefail
case_name=$1 source=$2 build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$source/examples/demo.c" .
unset LD_LIBRARY_PATH

fail() {
  echo "$*" >&2
  exit 1
}

# Usage: run_demo OSHRUN PROGRAM
run_demo() { ROCSHMEM_HEAP_STRATEGY=pow2bins "$1" -np 3 "$2" | grep "3 PEs .* pow2bins heap: all correct"; }

# Usage: build_with_cmake LINES [cmake flags]
build_with_cmake() {
  printf '%s\n' "cmake_minimum_required(VERSION 3.22)" "project(User C)" "$1" "add_executable(demo demo.c)" \
    "target_link_libraries(demo slabshmem::slabshmem)" >CMakeLists.txt
  cmake -S . -B out --log-level=WARNING "${@:2}"
  cmake --build out -j "$(nproc)" >/dev/null
}

moved_install() {
  cmake --install "$build" --prefix "$work/first" >/dev/null
  mv first "moved here"
  local prefix="$work/moved here" tool
  for tool in oshcc oshc++ oshrun shmem-info; do
    "$prefix/bin/$tool" --help | grep "Usage: $tool"
    "$prefix/bin/$tool" --version | grep -F "$tool (SlabSHMEM)"
  done
  "$prefix/bin/oshcc" demo.c -o demo
  run_demo "$prefix/bin/oshrun" ./demo
  ldd demo | grep -F "$prefix/lib/libslabshmem.so.1"
  build_with_cmake "find_package(slabshmem 1.0 REQUIRED)" -DCMAKE_PREFIX_PATH="$prefix"
  run_demo "$prefix/bin/oshrun" out/demo

  mv "$prefix" again
  export PKG_CONFIG_PATH=$work/again/lib/pkgconfig
  local flags
  read -ra flags < <(pkg-config --cflags --libs slabshmem)
  cc demo.c "${flags[@]}" -o demo
  run_demo again/bin/oshrun ./demo
  rm again/lib/libslabshmem.so*
  read -ra flags < <(pkg-config --cflags --libs --static slabshmem)
  cc demo.c "${flags[@]}" -o demo
  run_demo again/bin/oshrun ./demo
}

deb() {
  command -v dpkg-shlibdeps >/dev/null || exit 77
  cpack --config "$build/CPackConfig.cmake" -B . >/dev/null
  dpkg-deb --extract slabshmem_*.deb root
  dpkg-deb --field slabshmem_*.deb Depends | grep openmpi-bin
  [[ $(find root -not -type d -not -path "root/opt/slabshmem/*") == "" ]] || fail "the package has files outside /opt/slabshmem"
  root/opt/slabshmem/bin/oshcc demo.c -o demo
  run_demo root/opt/slabshmem/bin/oshrun ./demo
}

# The source archive becomes a git repository, so that one build tries both.
archive_and_fetch_content() {
  cpack --config "$build/CPackSourceConfig.cmake" -B . >/dev/null
  mkdir repository
  tar -xf slabshmem-*.tar.gz -C repository --strip-components 1
  [[ ! -e repository/build && ! -e repository/.git ]] || fail "the archive holds more than the source"
  git -C repository init -q -b main
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@localhost commit -qm archive
  build_with_cmake "include(FetchContent)
    FetchContent_Declare(slabshmem GIT_REPOSITORY file://$work/repository GIT_TAG main)
    FetchContent_MakeAvailable(slabshmem)" -DSLABSHMEM_GPU=none
  run_demo out/_deps/slabshmem-build/bin/oshrun out/demo
}

# The profiling names are left out of the list, since each standard name is an alias of one.
symbols() {
  nm -D --defined-only "$build/lib/libslabshmem.so" | awk '{ print $3 }' | LC_ALL=C sort >all
  sed -n 's/^p//p' all >profiled
  grep -v '^p' all >exported
  local list=$source/tests/release/symbols.txt
  LC_ALL=C comm -23 "$list" exported | grep . && fail "these released symbols are gone"
  LC_ALL=C comm -13 "$list" exported | grep . && fail "these symbols are new: hide them, or add them to $list"
  grep -Ev '^(shmemx_|shmemi_|MPI_)' exported | diff - profiled || fail "the profiling names differ"
}

# Every C and CUDA block of the manual is a whole program or source file.
docs() {
  awk '/^```(c|cuda)$/ { file = "block" ++count ($0 == "```c" ? ".c" : ".cu"); next }
       /^```/ { file = "" }
       file { print >file }' "$source/README.md" "$source"/docs/*.md
  local file flags gpu_compile
  for file in block*.c; do
    "$build/bin/oshcc" -std=c11 -Wall -Wextra -Werror "$file" -o program
    "$build/bin/oshrun" -np 2 ./program
  done
  read -ra flags < <("$build/bin/oshcc" --showme:compile)
  IFS=';' read -ra gpu_compile <<<"${GPU_COMPILE-}"
  ((${#gpu_compile[@]})) || return 0
  for file in block*.cu; do "${gpu_compile[@]}" -std=c++17 "${flags[@]}" -c "$file" -o object.o; done
}

# Each folder of the library may include those before it, and only one each of the outside headers.
layers() {
  local folder allowed=
  cd "$source/library/src"
  for folder in base device network strategies report runtime memory transport collectives kernels api; do
    allowed+="|$folder"
    grep -rn '#include "' "$folder" | grep -Ev "#include \"(${allowed#|})/" && fail "$folder includes a later folder"
  done
  grep -rlE '<mpi.h>' . | grep -v '^./network/' && fail "MPI belongs in network"
  grep -rlE '<hwloc.h>' . | grep -v '^./runtime/' && fail "hwloc belongs in runtime"
  grep -rlE '<(cuda|hip/)' . | grep -v '^./device/' && fail "the GPU's runtime belongs in device"
  grep -rE '#include "(device|network)/' strategies && fail "strategies know nothing of GPUs or MPI"
  return 0
}

"$case_name"
