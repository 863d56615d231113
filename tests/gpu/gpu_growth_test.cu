// The growth cases on a GPU, and those that need its real runtime.
#include "gpu_launch.h"

#ifdef __HIP__
constexpr shmemx_mem_t MEMORIES[] = {SHMEMX_MEM_DEVICE};
#else
constexpr shmemx_mem_t MEMORIES[] = {SHMEMX_MEM_DEVICE, SHMEMX_MEM_PINNED};
#endif

inline size_t *shared_words(size_t count) {
  size_t *words;
  GPU_CALL(MallocManaged(&words, count * sizeof *words));
  return words;
}

#include "capture.h"
#include "dev_heap_cases.h"
#include "growth_cases.h"

namespace {

// Each thread takes blocks one after another, and writes to both ends. The host has long gone on to
// its next call when the last ones make the slab grow.
__global__ void take(shmemx_slab_t slab, Entry *blocks, unsigned each, size_t size) {
  for (unsigned i = 0; i < each; i++) {
    Entry block = {shmemx_slab_offset(slab, shmemx_slab_malloc(slab, size)), size, Call::NONE};
    blocks[i * blockDim.x + threadIdx.x] = block;
    if (block.offset != NO_BLOCK)
      *first_word(slab, block) = *last_word(slab, block) = mark_of(block, shmemx_dev_my_pe());
  }
}

void check_taken(const Bench &bench, size_t count) {
  Blocks blocks = download(bench.table, count);
  CHECK_EQ(check_apart(blocks), count);
  check_marks(bench, blocks, me);
}

}  // namespace

// launch blocks in DeviceSynchronize, so the other cases cover that call.
CASE(slab_grows_while_the_program_is_blocked_in_a_free) {
  for (shmemx_mem_t memory : MEMORIES) {
    Bench bench(memory, 512 * MIB);
    void *other;
    GPU_CALL(Malloc(&other, 64 * MIB));
    bench.create_growing();
    take<<<1, 4>>>(bench.slab, bench.table, 64, MIB);
    GPU_CALL(Free(other));
    GPU_CALL(DeviceSynchronize());
    check_taken(bench, 256);
  }
}

CASE(graph_grows_its_slab_and_replays_after_a_trim) {
  Bench bench(SHMEMX_MEM_DEVICE);
  bench.create_growing();
  Capture capture;
  capture.begin();
  take<<<1, 32, 0, capture.stream>>>(bench.slab, bench.table, 1, MIB);
  capture.end();
  for (size_t replays : {5, 2}) {
    for (size_t done = 1; done <= replays; done++) {
      capture.replay(1);
      check_taken(bench, 32);
      CHECK_EQ(bench.stat(SHMEMX_STAT_BLOCKS), 32 * done);
    }
    shmemx_slab_reset(bench.slab);
    CHECK_GE(shmemx_slab_trim(bench.slab, 0), 32 * MIB * replays);
  }
}

CASE(captured_reset_runs_with_every_replay) {
  for (shmemx_mem_t memory : MEMORIES) {
    for (size_t size : {size_t{0}, 16 * MIB}) {
      Bench bench(memory);
      CHECK_EQ(shmemx_slab_create(bench.heap, nullptr, size, &bench.slab), 0);
      Capture capture;
      capture.begin();
      CHECK_EQ(shmemx_slab_reset_on_stream(bench.slab, capture.stream), 0);
      take<<<1, 100, 0, capture.stream>>>(bench.slab, bench.table, 2, 2000);
      capture.end_and_replay(5);
      check_taken(bench, 200);
      CHECK_EQ(bench.stat(SHMEMX_STAT_BLOCKS), 200U);
    }
  }
}

// The default stream may not be used while a blocking stream is captured.
CASE(stat_and_reset_leave_a_capture_whole) {
  for (unsigned flags : {GPU(StreamDefault), GPU(StreamNonBlocking)}) {
    Bench bench(SHMEMX_MEM_DEVICE);
    bench.create_growing();
    bench.run(wanted(7, 100));
    Capture capture(flags);
    capture.begin();
    CHECK_EQ(bench.stat(SHMEMX_STAT_BLOCKS), 7U);
    CHECK_GT(bench.stat(SHMEMX_STAT_COMMITTED), 0U);
    shmemx_slab_reset(bench.slab);
    CHECK_EQ(bench.stat(SHMEMX_STAT_BLOCKS), 0U);
    take<<<1, 32, 0, capture.stream>>>(bench.slab, bench.table, 1, KIB);
    capture.end_and_replay(3);
    CHECK_EQ(bench.stat(SHMEMX_STAT_BLOCKS), 96U);
  }
}

// It leaves no memory for other tests, so it runs alone.
SCENARIO(full_gpu_gives_null_and_one_line) {
  harness_start();
  check_full_gpu([](size_t bytes) {
    size_t unused;
    size_t total;
    void *rest;
    GPU_CALL(MemGetInfo(&unused, &total));
    GPU_CALL(Malloc(&rest, unused - bytes));
    return [rest] { GPU_CALL(Free(rest)); };
  });
  shmem_finalize();
}
