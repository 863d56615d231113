// Collectives and fine-grained calls on a device heap: in kernels, on streams and from the host.
// NVSHMEM's block collectives do not launch with 512 threads, so all kernels have 256.
#include "gpu_peer.h"

namespace {

constexpr size_t FLOATS = 16 << 20;
constexpr unsigned THREADS = 256;
#define WORLD CONSTANT(TEAM_WORLD)

__device__ unsigned place() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void store(float *dest, float value) { dest[place()] = value; }
__global__ void put_words(float *dest, int pe) { THREAD(float_p)(dest + place(), 5, pe); }

__global__ void add_at_random(int *dest, int pe) {
  THREAD(int_atomic_add)(dest + (place() * 2654435761U >> 12), 1, pe);
}

__global__ void put_at_odd_addresses(char *dest, const char *source, int pe) {
  size_t start = blockIdx.x * size_t{16384};
  BLOCK(putmem)(dest + start, source + start, 16001, pe);
}

__global__ void barriers(int steps) {
  while (steps--) BLOCK(barrier_all)();
}

__global__ void sums(float *dest, const float *source, size_t count, int steps) {
  while (steps--) BLOCK(float_sum_reduce)(WORLD, dest, source, count);
}

__global__ void alltoalls(float *dest, const float *source, size_t count, int steps) {
  while (steps--) BLOCK(float_alltoall)(WORLD, dest, source, count);
}

__global__ void fcollects(float *dest, const float *source, size_t count, int steps) {
  while (steps--) BLOCK(float_fcollect)(WORLD, dest, source, count);
}

__global__ void broadcasts(float *dest, const float *source, size_t count, int steps) {
  while (steps--) BLOCK(float_broadcast)(WORLD, dest, source, count, 1);
}

// Afterwards *result must hold `expected`, unless result is null.
template <typename Work>
void measure(const char *what, int steps, float *result, int expected, Work work,
             const char *who = WHO) {
  double time = us_per_step(steps, work);
  if (result) {
    require(gpu_value(result) == static_cast<float>(expected), what);
    GPU_CALL(Memset(result, 0, sizeof *result));
  }
  char name[100];
  snprintf(name, sizeof name, "%s, %d PEs", what, HOST(n_pes)());
  if (HOST(my_pe)() == 0) report(name, "us", who, time);
}

template <typename Step>
auto repeated(Step step) {
  return [step](int steps) {
    while (steps--) step();
  };
}

}  // namespace

int main() {
  if (!has_gpu()) return report_no_gpu();
  start_job();
  int me = HOST(my_pe)();
  int pes = HOST(n_pes)();
  int next = (me + 1) % pes;
  int previous = (me + pes - 1) % pes + 1;  // what that PE's source holds
  int sum = pes * (pes + 1) / 2;
  require(pes >= 2 && pes <= 16, "there are 2 to 16 PEs");
  auto *source = static_cast<float *>(HOST(malloc)(FLOATS * sizeof(float)));
  auto *dest = static_cast<float *>(HOST(malloc)(FLOATS * sizeof(float)));
  auto *source_bytes = reinterpret_cast<char *>(source);
  auto *dest_bytes = reinterpret_cast<char *>(dest);
  store<<<FLOATS / THREADS, THREADS>>>(source, static_cast<float>(me + 1));
  GPU(Stream_t) stream;
  GPU_CALL(StreamCreateWithFlags(&stream, GPU(StreamNonBlocking)));
  auto in_kernel = [&](auto kernel, size_t count) {
    return [=](int steps) { kernel<<<1, THREADS>>>(dest, source, count, steps); };
  };

  // clang-format off
  measure("kernel: barrier", 500, nullptr, 0, [](int steps) { barriers<<<1, THREADS>>>(steps); });
  measure("kernel: sum of 4 B", 500, dest, sum, in_kernel(sums, 1));
  measure("kernel: sum of 16 KiB", 200, dest + 4095, sum, in_kernel(sums, 4096));
  measure("kernel: sum of 1 MiB by one block", 10, dest + 262143, sum, in_kernel(sums, 262144));
  measure("kernel: alltoall of 256 B", 500, dest + 64 * pes - 1, pes, in_kernel(alltoalls, 64));
  measure("kernel: alltoall of 64 KiB", 100, dest + 16384 * pes - 1, pes, in_kernel(alltoalls, 16384));
  measure("kernel: fcollect of 256 B", 500, dest + 64 * pes - 1, pes, in_kernel(fcollects, 64));
  measure("kernel: broadcast of 256 B", 500, dest + 63, 2, in_kernel(broadcasts, 64));
  measure("kernel: 16 M single puts", 16, dest + FLOATS - 1, 5, repeated([&] { put_words<<<FLOATS / THREADS, THREADS>>>(dest, next); }));
#ifndef WITH_NVSHMEM
  auto *peer = static_cast<float *>(shmem_ptr(dest, next));
  if (peer)
    measure("kernel: 16 M single puts", 16, dest + FLOATS - 1, 6, repeated([&] { store<<<FLOATS / THREADS, THREADS>>>(peer, 6); }), "plain stores");
#endif
  measure("kernel: 4 M atomic adds", 4, nullptr, 0,
          repeated([&] { add_at_random<<<FLOATS / 1024, THREADS>>>(reinterpret_cast<int *>(dest), next); }));
  measure("kernel: put of 64 MB at odd addresses", 4, dest + 100, previous,
          repeated([&] { put_at_odd_addresses<<<4096, THREADS>>>(dest_bytes + 1, source_bytes + 1, next); }));
  measure("kernel: put of 64 MB at unequal alignments", 4, dest + 100, previous,
          repeated([&] { put_at_odd_addresses<<<4096, THREADS>>>(dest_bytes + 1, source_bytes + 5, next); }));
  measure("stream: barrier", 200, nullptr, 0, repeated([&] { STREAM(barrier_all)(stream); }));
  measure("stream: put of 4 KiB", 200, dest + 1023, previous, repeated([&] { STREAM(putmem)(dest, source, 4096, next, stream); }));
  measure("stream: sum of 16 KiB", 100, dest + 4095, sum, repeated([&] { STREAM(float_sum_reduce)(WORLD, dest, source, 4096, stream); }));
  measure("stream: sum of 64 MiB", 1, dest + FLOATS - 1, sum, repeated([&] { STREAM(float_sum_reduce)(WORLD, dest, source, FLOATS, stream); }));
  measure("host: barrier", 200, nullptr, 0, repeated([] { HOST(barrier_all)(); }));
  measure("host: sum of 16 KiB", 20, dest + 4095, sum, repeated([&] { HOST(float_sum_reduce)(WORLD, dest, source, 4096); }));
  measure("host: alltoall of 4 MiB", 4, dest + (pes << 20) - 1, pes, repeated([&] { HOST(float_alltoall)(WORLD, dest, source, 1 << 20); }));
  measure("host: sum of 64 MiB", 1, dest + FLOATS - 1, sum, repeated([&] { HOST(float_sum_reduce)(WORLD, dest, source, FLOATS); }));
  // clang-format on
  finish_job();
}
