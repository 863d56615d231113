// The cases on a GPU, and those that need graphs or kernels.
#include <shmemx_device.h>

#include "../gpu/capture.h"
#include "../gpu/gpu_harness.h"

namespace {

constexpr size_t LARGE = 1200 * KIB;
constexpr unsigned LATE_US = 30000;

void *ordinary_memory(size_t size) {
  void *memory = nullptr;
  GPU_CALL(Malloc(&memory, size));
  return memory;
}

void finish(void *stream) { GPU_CALL(StreamSynchronize(static_cast<GPU(Stream_t)>(stream))); }

void *new_stream() {
  GPU(Stream_t) stream = nullptr;
  require_gpu();
  GPU_CALL(StreamCreateWithFlags(&stream, GPU(StreamNonBlocking)));
  return stream;
}

__global__ void dawdle() { shmemi_nap(20000); }

__global__ void take_block(shmemx_slab_t slab, size_t count, int **block) {
  for (int earlier = 0; earlier < shmemx_dev_my_pe(); earlier++)
    shmemx_slab_malloc(slab, count * sizeof(int));
  *block = static_cast<int *>(shmemx_slab_malloc(slab, count * sizeof(int)));
}

}  // namespace

#include "stream_cases.h"

CASE(branches_of_a_graph_run_their_calls_in_order) {
  Numbers numbers(64, 3);
  Capture capture;
  GPU(Stream_t) streams[] = {capture.stream, static_cast<GPU(Stream_t)>(new_stream())};
  GPU(Event_t) event = nullptr;
  GPU_CALL(EventCreateWithFlags(&event, GPU(EventDisableTiming)));
  auto order = [&](int first) {
    GPU_CALL(EventRecord(event, streams[first]));
    GPU_CALL(StreamWaitEvent(streams[1 - first], event, 0));
  };
  shmem_team_t team = copy_of_world();  // whose first call is in the capture
  capture.begin();
  order(0);
  dawdle<<<1, 1, 0, streams[me % 2]>>>();
  numbers.sum(team, 1, 0, streams[0]);
  numbers.sum(team, 2, 1, streams[1]);
  order(1);
  capture.end();
  for (int round = 1; round <= 5; round++) {
    numbers.set(0, round * (me + 1));
    capture.replay(1);
    numbers.expect(2, round * sum_of_numbers() * npes);
  }
  GPU_CALL(EventDestroy(event));
  shmem_team_destroy(team);
}

CASE(pe_that_captures_nothing_pairs_with_graphs) {
  Numbers numbers(64, 2);
  shmem_team_t team = copy_of_world();
  Capture capture;
  numbers.set(0, me + 1);
  if (me) capture.begin();
  for (int calls = me ? 1 : 3; calls; calls--) numbers.sum(team, 1, 0, capture.stream);
  if (me) capture.end_and_replay(3);
  shmem_team_destroy(team);
  numbers.expect(1, sum_of_numbers());
}

CASE(private_blocks_of_a_slab_are_buffers) {
  Numbers numbers(LARGE, 1);
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 256 * MIB);
  shmemx_slab_t slab;
  CHECK_EQ(shmemx_slab_create(heap, nullptr, 0, &slab), 0);
  auto **taken = static_cast<int **>(ordinary_memory(sizeof(int *)));
  take_block<<<1, 1>>>(slab, numbers.count, taken);
  int *block = download(taken, 1)[0];
  numbers.set(0, me + 1);
  shmemx_int_sum_reduce_on_stream(SHMEM_TEAM_WORLD, block, numbers[0], numbers.count, nullptr);
  shmemx_int_sum_reduce_on_stream(SHMEM_TEAM_WORLD, numbers[0], block, numbers.count, nullptr);
  finish(nullptr);
  numbers.expect(0, sum_of_numbers() * npes);
  shmemx_slab_destroy(slab);
  shmemx_heap_destroy(heap);
}

// Tags come round after 2^20 calls.
SCENARIO(old_packets_never_pass_for_new) {
  constexpr int IN_GRAPH = 1024;
  harness_start();
  {
    Numbers numbers(64, 2);
    Capture capture;
    auto barriers = [&](int count) {
      while (count--) shmemx_sync_all_on_stream(capture.stream);
    };
    capture.begin();
    barriers(IN_GRAPH);
    capture.end();
    barriers(5);
    for (int round = 1; round <= 2; round++) {
      numbers.set(0, round * (me + 1));
      if (me) dawdle<<<1, 1, 0, capture.stream>>>();
      numbers.sum(SHMEM_TEAM_WORLD, 1, 0, capture.stream);
      barriers(IN_GRAPH - 1);
      capture.replay(round == 1 ? (1 << 20) / IN_GRAPH - 1 : 0);
      numbers.expect(1, round * sum_of_numbers());
    }
  }
  shmem_finalize();
}
