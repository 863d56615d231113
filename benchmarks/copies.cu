// Staged copies from and to pageable memory, beside the runtime's own copies.
#include <shmemx.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "gpu_timer.h"

namespace {

constexpr size_t LARGEST = 256 << 20;
constexpr int ROUNDS = 7;

struct Copies {
  GPU(Stream_t) stream;
  shmemx_queue_t queue;
  char *device;
  char *pinned;
  std::vector<char> pageable = std::vector<char>(LARGEST);
  std::vector<char> result = std::vector<char>(LARGEST);

  std::string what;
  size_t size;
  std::vector<void *> places;  // scattered over the device's buffer

  void plan(const std::string &name, size_t piece, size_t count) {
    what = name;
    size = piece;
    places.clear();
    for (size_t offset = 0; offset < LARGEST; offset += LARGEST / count)
      places.push_back(device + offset);
    std::shuffle(places.begin(), places.end(), std::mt19937(1));
  }

  void time(const char *direction, const char *who, const std::function<void()> &copy_all) {
    double times[ROUNDS];
    for (double &time : times) {
      double start = now_ns();
      copy_all();
      GPU_CALL(StreamSynchronize(stream));
      time = (now_ns() - start) / static_cast<double>(places.size());
    }
    double each = median(times, ROUNDS);
    bool is_large = size == LARGEST;
    report((direction + what).c_str(), is_large ? "GB/s" : "ns", who,
           is_large ? static_cast<double>(size) / each : each);
  }

  void by_runtime(char *host, bool is_put) {
    for (size_t i = 0; i < places.size(); i++)
      GPU_CALL(MemcpyAsync(is_put ? places[i] : host + i * size,
                           is_put ? host + i * size : places[i], size,
                           is_put ? GPU(MemcpyHostToDevice) : GPU(MemcpyDeviceToHost), stream));
  }

  void measure() {
    GPU_CALL(Memset(device, 0, LARGEST));
    time("put of ", US, [&] {
      for (size_t i = 0; i < places.size(); i++)
        shmemx_queue_put(queue, places[i], &pageable[i * size], size, 0);
      require(!shmemx_queue_wait(queue), "the puts");
    });
    time("get of ", "MemcpyAsync", [&] { by_runtime(result.data(), false); });
    check();
    time("get of ", US, [&] {
      for (size_t i = 0; i < places.size(); i++)
        shmemx_queue_get(queue, &result[i * size], places[i], size, 0);
      require(!shmemx_queue_wait(queue), "the gets");
    });
    check();
    time("get of ", "pinned memory", [&] { by_runtime(pinned, false); });
    time("put of ", "MemcpyAsync", [&] { by_runtime(pageable.data(), true); });
    measure_batch();
    time("put of ", "pinned memory", [&] { by_runtime(pinned, true); });
  }

  void measure_batch() {
#if CUDART_VERSION >= 13000
    std::vector<const void *> sources;
    std::vector<size_t> sizes(places.size(), size);
    for (size_t i = 0; i < places.size(); i++) sources.push_back(&pageable[i * size]);
    cudaMemcpyAttributes attributes = {};
    attributes.srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall;
    size_t first = 0;
    time("put of ", "MemcpyBatchAsync", [&] {
      GPU_CALL(MemcpyBatchAsync(places.data(), sources.data(), sizes.data(), places.size(),
                                &attributes, &first, 1, stream));
    });
#endif
  }

  void check() {
    require(memcmp(result.data(), pageable.data(), places.size() * size) == 0, "the data arrives");
    memset(result.data(), 0, places.size() * size);
  }
};

}  // namespace

int main() {
  if (!has_gpu()) return 77;
  Copies copies;
  uint64_t seed = 1;
  shmem_init();
  for (char &byte : copies.pageable) byte = static_cast<char>(next_random(&seed));
  copies.device = gpu_zeros<char>(LARGEST);
#ifdef __HIP__
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // releases differ on the name
  GPU_CALL(HostMalloc(reinterpret_cast<void **>(&copies.pinned), LARGEST, 0));
#else
  GPU_CALL(MallocHost(&copies.pinned, LARGEST));
#endif
  GPU_CALL(StreamCreate(&copies.stream));
  require(!shmemx_queue_create(copies.stream, &copies.queue), "a queue");
  copies.plan("64 B, scattered", 64, 16384);
  copies.measure();
  copies.plan("4 KiB, scattered", 4096, 16384);
  copies.measure();
  copies.plan("256 MiB", LARGEST, 1);
  copies.measure();
  shmemx_queue_destroy(copies.queue);
  shmem_finalize();
}
