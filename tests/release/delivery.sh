#!/usr/bin/env bash
# Each case tries one way of getting SlabSHMEM, and runs the demo with it.
# shellcheck source=tests/release/common.sh
source "$(dirname "$0")/common.sh"
cp "$source/examples/demo.c" .

# Usage: run_demo PREFIX PROGRAM
run_demo() { ROCSHMEM_HEAP_STRATEGY=pow2bins run_job "$1" "$2" | grep "PEs .* pow2bins heap: all correct"; }

# Usage: build_with_cmake LINES [cmake flags]
build_with_cmake() {
  printf '%s\n' "cmake_minimum_required(VERSION 3.22)" "project(User C)" "$1" "add_executable(demo demo.c)" \
    "target_link_libraries(demo slabshmem::slabshmem)" >CMakeLists.txt
  cmake -S . -B out --log-level=WARNING "${@:2}" && cmake --build out -j "$(nproc)" >/dev/null
}

install_and_move() {
  cmake --install "$build" --prefix "$work/first" >/dev/null
  prefix=$work/$1
  mv first "$prefix"
}

moved_tools() {
  install_and_move "moved here"
  local tool tools=(oshcc oshc++ oshcxx oshCC shmem-info)
  ((!WITH_MPI)) || tools+=(oshrun)
  for tool in "${tools[@]}"; do
    "$prefix/bin/$tool" --help | grep "Usage: $tool"
    "$prefix/bin/$tool" --version | grep -F "$tool (SlabSHMEM)"
    grep -A1 '^.SH NAME' "$prefix/share/man/man1/$tool.1" | grep -F "${tool/-/\\-} \\- "
  done
  "$prefix/bin/oshcc" demo.c -o demo
  run_demo "$prefix" ./demo
  ldd demo | grep -F "$prefix/$LIB_DIR/libslabshmem.so.2"

  printf '%s\n' '#include <shmem.h>' '#include <iostream>' \
    'int main() { shmem_init(); std::cout << "C++ on PE " << shmem_my_pe() << std::endl; }' >hello.cpp
  for tool in oshc++ oshcxx oshCC; do
    "$prefix/bin/$tool" hello.cpp -o hello
    ./hello | grep -F "C++ on PE 0"
  done
}

# Many projects' builds know only PREFIX/include and PREFIX/lib.
plain_prefix() {
  install_and_move moved
  local header
  for header in {,mpp/}{shmem,shmemx,pshmem}.h shmemx_{device,strategy}.h; do
    cc -I"$prefix/include" -E -include "$header" -x c /dev/null | grep -F "$prefix/include/" | grep -c slabshmem/api ||
      fail "<$header> is not SlabSHMEM's"
  done
  cc -I"$prefix/include" demo.c -L"$prefix/$LIB_DIR" -lslabshmem -o demo
  run_demo "$prefix" ./demo
}

nvshmem_program() {
  printf '%s\n' '#include <nvshmem_host.h>' \
    'int main(void) { nvshmem_init(); nvshmem_free(nvshmem_malloc(8)); nvshmem_finalize(); }' >nv.c
  export ROCSHMEM_HEAP_MEMORY=host
}

# Makefiles know a folder and the names of libraries.
compat_prefix() {
  install_and_move moved
  local name header home=$prefix/$LIB_DIR/slabshmem/compat
  [[ ! $(find "$home" -xtype l) ]] || fail "a link leads nowhere"
  [[ ! $(find "$prefix/$LIB_DIR" -mindepth 1 -maxdepth 1 -name 'lib*' -not -name 'libslabshmem*') ]] || fail "a real library is shadowed"
  for name in sma oshmem; do
    cc -I"$home/include" demo.c -L"$home/lib" -l$name -Wl,-rpath,"$home/lib" -o demo
    ./demo | grep "all correct"
  done
  nvshmem_program
  cc -I"$home/include" nv.c -L"$home/lib" -lnvshmem_host -lnvshmem_device -o nv
  LD_LIBRARY_PATH=$home/lib ./nv
  for header in "$home"/include/*/*nvshmem*; do cc -E -x c "$header" | grep -c nvshmem_init; done
}

compat_packages() {
  install_and_move "moved here"
  nvshmem_program
  local nvshmem="find_package(NVSHMEM 3.2 REQUIRED)
    add_executable(nv nv.c)
    target_link_libraries(nv nvshmem::nvshmem_host nvshmem::nvshmem_device)"
  build_with_cmake "$nvshmem
    find_package(rocshmem REQUIRED)
    add_executable(roc demo.c)
    target_link_libraries(roc roc::rocshmem)" -DCMAKE_PREFIX_PATH="$prefix/$LIB_DIR/slabshmem/compat"
  out/nv
  run_demo "$prefix" out/roc
  rm -r out
  build_with_cmake "find_package(NVSHMEM QUIET)
    find_package(slabshmem REQUIRED)" -DCMAKE_PREFIX_PATH="$prefix"
  if grep "^NVSHMEM_DIR.*$work" out/CMakeCache.txt; then fail "the plain prefix shadows NVSHMEM"; fi
}

cmake_package() {
  install_and_move "moved here"
  build_with_cmake "find_package(slabshmem 2.0 REQUIRED)" -DCMAKE_PREFIX_PATH="$prefix"
  run_demo "$prefix" out/demo
  if build_with_cmake "find_package(slabshmem 1.0 REQUIRED)" 2>errors; then fail "another major version was accepted"; fi
  grep compatible errors
}

pkg_config() {
  install_and_move moved
  export PKG_CONFIG_PATH=$prefix/$LIB_DIR/pkgconfig
  local flags
  read -ra flags < <(pkg-config --cflags --libs slabshmem)
  cc demo.c "${flags[@]}" -o demo
  run_demo "$prefix" ./demo
  rm "$prefix/$LIB_DIR"/libslabshmem.so*
  read -ra flags < <(pkg-config --cflags --libs --static slabshmem)
  cc demo.c "${flags[@]}" -o demo
  run_demo "$prefix" ./demo
}

# Usage: link_mpi_user COMPILE_FLAGS LINK_FLAGS
link_mpi_user() {
  local compile link
  read -ra compile <<<"$1"
  read -ra link <<<"$2"
  c++ "${compile[@]}" user.cpp "${link[@]}" -o user
  run_job "$prefix" ./user
}

# In C++, <mpi.h> refers to a further library unless the flags say otherwise.
cxx_with_mpi() {
  ((WITH_MPI)) || skip "this build has no MPI"
  install_and_move moved
  printf '%s\n' '#include <mpi.h>' '#include <shmemx_mpi.h>' \
    'int main() { return MPI_Init(0, 0) || shmemx_init_comm(MPI_COMM_WORLD) || MPI_Finalize(); }' >user.cpp
  export PKG_CONFIG_PATH=$prefix/$LIB_DIR/pkgconfig
  link_mpi_user "$("$prefix/bin/oshc++" --showme:compile)" "$("$prefix/bin/oshc++" --showme:link)"
  link_mpi_user "$(pkg-config --cflags slabshmem)" "$(pkg-config --libs slabshmem)"
  build_with_cmake "enable_language(CXX)
    find_package(slabshmem REQUIRED)
    add_executable(user user.cpp)
    target_link_libraries(user slabshmem::slabshmem)" -DCMAKE_PREFIX_PATH="$prefix"
  run_job "$prefix" out/user
}

deb() {
  command -v dpkg-shlibdeps >/dev/null || skip "there is no dpkg-shlibdeps"
  cpack --config "$build/CPackConfig.cmake" -B . >/dev/null
  dpkg-deb --extract slabshmem_*.deb root
  ((!WITH_MPI)) || dpkg-deb --field slabshmem_*.deb Depends | grep -E 'openmpi-bin|mpich'
  [[ $(find root -not -type d -not -path "root/opt/slabshmem/*") == "" ]] || fail "the package has files outside /opt/slabshmem"
  root/opt/slabshmem/bin/oshcc demo.c -o demo
  run_demo root/opt/slabshmem ./demo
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
    FetchContent_MakeAvailable(slabshmem)
    cmake_language(DEFER CALL install TARGETS demo)" -DSLABSHMEM_GPU=none -DSLABSHMEM_MPI="$WITH_MPI"
  run_demo out/_deps/slabshmem-build out/demo
  cmake --install out --prefix installed >/dev/null
  rm -r out
  installed/bin/demo | grep "all correct"
}

"$case_name"
