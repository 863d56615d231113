#!/usr/bin/env bash
# Usage: registers.sh NVCC ARCHITECTURE PART
# Compiles one part of registers.cu, prints each kernel's registers, and fails if one has more than
# its name allows. It needs no GPU.
set -euo pipefail
here=$(dirname "$0")
command -v "$1" >/dev/null || { echo "skipped: there is no nvcc" && exit 77; }
"$1" -std=c++17 -O3 -arch="sm_$2" -cubin -Xptxas=-v -DPART="$3" -I"$here/../../include/shmem" \
  "$here/registers.cu" -o /dev/null 2>&1 | awk '
  /Compiling entry function/ { split($0, quoted, "\047"); name = quoted[2] }
  /Used [0-9]+ registers/ && name !~ /shmemi_anchor/ {
    used = $5
    is_over = used > substr(name, 3) + 0
    print used, name (is_over ? "  TOO MANY" : "")
    failures += is_over
    kernels++
  }
  !/^ptxas info|bytes stack frame/ { print }
  END { exit failures || !kernels }'
