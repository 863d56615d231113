// Puts and sums between the device heaps of 2 PEs on different nodes.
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

__global__ void sum_by_block(int *dest, const int *source) {
  shmemx_dev_int_sum_reduce_block(SHMEM_TEAM_WORLD, dest, source, BYTES / sizeof(int));
}

// The buffers may be in any memory.
template <typename Sum>
void measure_sum(const char *who, void *dest, void *source, Sum sum) {
  static int mark;
  int *last = static_cast<int *>(source) + BYTES / sizeof(int) - 1;
  int seen = ++mark;
  GPU_CALL(Memcpy(last, &seen, sizeof seen, GPU(MemcpyDefault)));
  double time = us_per_step(1, [&](int) {
    sum(static_cast<int *>(dest), static_cast<int *>(source));
    GPU_CALL(DeviceSynchronize());
  });
  GPU_CALL(Memcpy(&seen, static_cast<char *>(dest) + BYTES - sizeof seen, sizeof seen,
                  GPU(MemcpyDefault)));
  require(seen == 2 * mark, "the sum is right");
  if (shmem_my_pe() == 0) report("sum of 64 MiB across 2 nodes", "ms", who, time / 1e3);
}

void measure_sums(char *dest, char *source) {
  auto on_host = [](int *to, int *from) {
    shmem_int_sum_reduce(SHMEM_TEAM_WORLD, to, from, BYTES / sizeof(int));
  };
  auto on_stream = [](int *to, int *from) {
    shmemx_int_sum_reduce_on_stream(SHMEM_TEAM_WORLD, to, from, BYTES / sizeof(int), nullptr);
  };
  shmemx_heap_t heap;
  require(!shmemx_heap_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, nullptr, 3 * BYTES, &heap),
          "there is a host heap");
  auto *plain = static_cast<char *>(shmemx_heap_calloc(heap, 2, BYTES));
  char *own;
  GPU_CALL(Malloc(&own, 2 * BYTES));
  measure_sum("the host, on host memory", plain, plain + BYTES, on_host);
  measure_sum("the host", dest, source, on_host);
  measure_sum("a stream", dest, source, on_stream);
  measure_sum("a stream, on memory in no heap", own, own + BYTES, on_stream);
  measure_sum("one block", dest, source,
              [](int *to, int *from) { sum_by_block<<<1, 256>>>(to, from); });
  GPU_CALL(Free(own));
  shmemx_heap_destroy(heap);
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
  measure_sums(dest, source);
  finish_job();
}
