# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.

script=$(readlink -f "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
# shellcheck disable=SC2034 # for the scripts that source this
build_dir=${BUILD_DIR:-build}

# A tool may have come from elsewhere, as CMake often does from pip.
is_present() {
  [[ $(dpkg-query -W -f='${Status}' "$1" 2>/dev/null) == *"ok installed" ]] && return
  case $1 in
    openmpi-bin) command -v ompi_info ;;
    libopenmpi-dev) mpicc -E -include mpi.h -x c /dev/null ;;
    libhwloc-dev) pkg-config --exists hwloc ;;
    libucx-dev) pkg-config --exists ucx ;;
    libgtest-dev) cpp -x c++ -include gtest/gtest.h /dev/null ;;
    *) command -v "$1" ;;
  esac &>/dev/null
}

# Installs those of these Debian or Ubuntu packages that are missing, or names them and stops.
need() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. The build needs the likes of: $*" >&2
    return
  fi
  for package; do
    is_present "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID)); then
    as_root=(sudo -n)
    [[ ! -t 0 ]] || as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  if ! { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null; }; then
    echo "Please install these, and run this again: apt-get install ${missing[*]}" >&2
    exit 1
  fi
}

# shellcheck disable=SC2120 # more packages are optional
need_build_tools() { need gcc g++ make cmake pkg-config libopenmpi-dev openmpi-bin libhwloc-dev libucx-dev "$@"; }

# Usage: build FOLDER [cmake -D flags] [-- targets]
build() {
  local folder=$1 flags=()
  shift
  while (($#)) && [[ $1 != -- ]]; do
    flags+=("$1")
    shift
  done
  (($# == 0)) || set -- --target "${@:2}"
  cmake -S . -B "$folder" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF "${flags[@]}"
  cmake --build "$folder" -j "$(nproc)" "$@"
}

# Usage: run_tests FOLDER [ctest arguments]
# Most tests are jobs of several PEs, so two at a time already fill a small machine.
run_tests() { ctest --test-dir "$1" --output-on-failure --no-tests=error -j "$((2 + $(nproc) / 8))" "${@:2}"; }

# Sets `python`, and lets it import the package as built from this checkout. pip reads CMAKE_ARGS.
build_python_package() {
  local folder=${PYTHON_BUILD_DIR:-build-python}
  python=${PYTHON:-python3}
  "$python" -m pip install --quiet --root-user-action=ignore --no-index --no-build-isolation --upgrade \
    --config-settings build-dir="$folder/cmake" --target "$folder/site" .
  export PYTHONPATH=$PWD/$folder/site OSHRUN=$PWD/$folder/cmake/bin/oshrun
}

# Usage: with_mps COMMAND...
# PEs that share an NVIDIA GPU need MPS. If none is running, one runs for just this command.
with_mps() (
  if command -v nvidia-cuda-mps-control >/dev/null && ! echo get_server_list | nvidia-cuda-mps-control &>/dev/null; then
    CUDA_MPS_PIPE_DIRECTORY=$(mktemp -d)
    export CUDA_MPS_PIPE_DIRECTORY CUDA_MPS_LOG_DIRECTORY=$CUDA_MPS_PIPE_DIRECTORY
    nvidia-cuda-mps-control -d
    trap 'echo quit | nvidia-cuda-mps-control; rm -rf "$CUDA_MPS_PIPE_DIRECTORY"' EXIT
  fi
  "$@"
)

# Answers --help with the calling script's opening comment, and --version. Either stops it.
offer_help() {
  case ${1-} in
    --help | -h) sed -n '2,/^[^#]/s/^# \?//p' "$script" ;;
    --version) sed -n 's/^project(\(SlabSHMEM\) VERSION \([0-9.]*\).*/\1 \2/p' CMakeLists.txt ;;
    *) return 0 ;;
  esac
  exit
}
