// The library beside, and inside, the capture of a graph.
#include <shmemx.h>

#include "capture.h"
#include "gpu_harness.h"

namespace {

__global__ void add_to_all(int *words, size_t count, int value) {
  for (size_t i = threadIdx.x; i < count; i += blockDim.x) words[i] += value;
}

__global__ void subtract(int *totals, const int *words, size_t count) {
  for (size_t i = threadIdx.x; i < count; i += blockDim.x) totals[i] -= words[i];
}

}  // namespace

CASE(host_calls_leave_a_capture_whole) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  auto *words = static_cast<int *>(shmemx_heap_calloc(heap, 1000, sizeof(int)));
  Capture capture;
  shmem_int_p(&words[0], 1, right);  // still on its way when the capture begins
  capture.begin();
  shmemx_barrier_all_on_stream(capture.stream);
  shmem_sync_all();
  shmem_int_p(&words[1], 2, right);  // arrives while its target captures
  shmem_int_atomic_add(&words[2], 3, right);
  shmem_barrier_all();
  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, words, words, 1000);
  capture.end_and_replay(2);
  for (int i = 0; i < 3; i++) CHECK_EQ(download(words, 3)[i], (i + 1) * npes);
  shmemx_heap_destroy(heap);
}

// Each replay has new data, and subtracts every call's result from the totals.
CASE(stream_calls_replay) {
  constexpr int REPLAYS = 5;
  for (size_t count : {size_t{3}, size_t{40000}}) {
    shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 16 * MIB);
    auto zeros = [&](size_t bytes) { return shmemx_heap_calloc(heap, bytes, 1); };
    size_t bytes = count * sizeof(int);
    auto *source = static_cast<int *>(zeros(bytes * npes));
    auto *dest = static_cast<int *>(zeros(bytes * npes));
    auto *totals = static_cast<int *>(zeros(bytes));
    auto *signal = static_cast<uint64_t *>(zeros(sizeof(uint64_t)));
    auto *sizes = static_cast<size_t *>(zeros(sizeof(size_t) * 2 * npes));
    for (int pe = 0; pe < npes; pe++) shmem_size_p(&sizes[pe], bytes, me);
    shmem_barrier_all();
    shmem_team_t world = SHMEM_TEAM_WORLD;
    Capture capture;
    GPU(Stream_t) stream = capture.stream;
    int per_replay = 0;
    auto expect = [&](int piece, int value) {
      subtract<<<1, 256, 0, stream>>>(totals, dest + piece * count, count);
      per_replay += value;
    };

    capture.begin();
    add_to_all<<<1, 256, 0, stream>>>(source, count * npes, me + 1);
    shmemx_barrier_all_on_stream(stream);
    shmemx_int_put_signal_on_stream(dest, source, count, signal, 1, SHMEM_SIGNAL_SET, right,
                                    stream);
    shmemx_signal_wait_until_on_stream(signal, SHMEM_CMP_EQ, 1, stream);
    shmemx_signal_set_on_stream(signal, 0, me, stream);
    expect(0, left + 1);
    shmemx_int_get_on_stream(dest, source, count, right, stream);
    shmemx_quiet_on_stream(stream);
    expect(0, right + 1);
    shmemx_int_sum_reduce_on_stream(world, dest, source, count, stream);
    expect(0, npes * (npes + 1) / 2);
    shmemx_int_max_reduce_scatter_on_stream(world, dest, source, count, stream);
    expect(0, npes);
    shmemx_int_sum_inscan_on_stream(world, dest, source, count, stream);
    expect(0, (me + 1) * (me + 2) / 2);
    shmemx_int_broadcast_on_stream(world, dest, source, count, 0, stream);
    expect(0, 1);
    shmemx_int_collect_on_stream(world, dest, source, count, stream);
    expect(left, left + 1);
    shmemx_int_alltoall_on_stream(world, dest, source, count, stream);
    expect(right, right + 1);
    shmemx_alltoallvmem_on_stream(world, dest, bytes * npes, sizes + npes, source, sizes, stream);
    expect(left, left + 1);
    shmemx_sync_all_on_stream(stream);
    capture.end_and_replay(REPLAYS);

    for (int total : download(totals, count))
      CHECK_EQ(total, -per_replay * REPLAYS * (REPLAYS + 1) / 2);
    shmemx_heap_destroy(heap);
  }
}

CASE(queue_refuses_a_capture) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  auto *word = static_cast<int *>(shmemx_heap_calloc(heap, 1, sizeof(int)));
  int value = 42;
  Capture capture;
  shmemx_queue_t queue;
  CHECK_EQ(shmemx_queue_create(capture.stream, &queue), SHMEMX_SUCCESS);
  capture.begin();
  add_to_all<<<1, 1, 0, capture.stream>>>(word, 1, 1);
  CHECK_EQ(shmemx_queue_put(queue, word, &value, sizeof value, me), SHMEMX_ERR_UNSUPPORTED);
  CHECK_EQ(shmemx_queue_flush(queue), SHMEMX_ERR_UNSUPPORTED);
  capture.end_and_replay(1);
  CHECK_EQ(download(word, 1)[0], 1);
  CHECK_EQ(shmemx_queue_put(queue, word, &value, sizeof value, me), SHMEMX_SUCCESS);
  CHECK_EQ(shmemx_queue_wait(queue), SHMEMX_SUCCESS);
  CHECK_EQ(download(word, 1)[0], 42);
  shmemx_queue_destroy(queue);
  shmemx_heap_destroy(heap);
}
