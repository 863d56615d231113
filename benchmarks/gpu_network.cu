// The bandwidth of puts between the device heaps of 2 PEs on different nodes.
#include "gpu_peer.h"

namespace {

constexpr size_t BYTES = 64 << 20;

__global__ void put_by_blocks(char *dest, const char *source, size_t piece) {
  shmemx_dev_putmem_block(dest + blockIdx.x * piece, source + blockIdx.x * piece, piece, 1);
}

template <typename Put>
void measure(const char *who, char *dest, char *source, Put put) {
  static char mark;
  GPU_CALL(Memset(source, ++mark, BYTES));
  double time = us_per_step(1, [&](int) {
    if (shmem_my_pe() != 0) return;
    put();
    GPU_CALL(DeviceSynchronize());
    shmem_quiet();
  });
  require(shmem_char_g(dest + BYTES - 1, 1) == mark, "the put arrives");
  if (shmem_my_pe() == 0)
    report("put of 64 MiB between device heaps", "GB/s", who, BYTES / time / 1e3);
}

}  // namespace

int main() {
  if (!has_gpu()) return report_no_gpu();
  start_job();
  require(shmem_n_pes() == 2 && shmem_team_n_pes(SHMEM_TEAM_SHARED) == 1,
          "there are 2 PEs, on different nodes");
  auto *source = static_cast<char *>(shmem_malloc(BYTES));
  auto *dest = static_cast<char *>(shmem_malloc(BYTES));
  auto by_blocks = [&](unsigned blocks) {
    return [=] { put_by_blocks<<<blocks, 256>>>(dest, source, BYTES / blocks); };
  };
  measure("the host", dest, source, [&] { shmem_putmem(dest, source, BYTES, 1); });
  measure("a stream", dest, source,
          [&] { shmemx_putmem_on_stream(dest, source, BYTES, 1, nullptr); });
  measure("one block", dest, source, by_blocks(1));
  measure("blocks of 64 KiB", dest, source, by_blocks(1024));
  measure("blocks of 8 KiB", dest, source, by_blocks(8192));
  finish_job();
}
