// Waits in kernels on a GPU: their reports, their end, and what may go on beside them.
#include <shmemx_device.h>

#include <csignal>

#include "check.h"
#include "gpu_runtime.h"

constexpr shmemx_mem_t MEMORY = SHMEMX_MEM_DEVICE;

template <typename Body>
__global__ void run_body(int *words) {
  Body::run(words);
}

template <typename Body>
void launch_and_finish(int *words) {
  run_body<Body><<<1, 128>>>(words);
  (void)GPU(DeviceSynchronize)();
}

#include "kernel_wait_cases.h"

namespace {

// Its word and its flag are in a device heap and in pinned memory.
class Waiter {
 public:
  Waiter() {
    heap = make_heap(SHMEM_TEAM_WORLD, MEMORY, 2 * MIB);
    word = static_cast<int *>(shmemx_heap_calloc(heap, 1, sizeof(int)));
    has_begun = static_cast<int *>(
        shmemx_heap_calloc(make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_PINNED, MIB), 1, sizeof(int)));
    for (GPU(Stream_t) * stream : {&own, &other})
      GPU_CALL(StreamCreateWithFlags(stream, GPU(StreamNonBlocking)));
  }

  void begin(unsigned blocks = 1);

  void finish() const {
    GPU_CALL(DeviceSynchronize());
    shmem_barrier_all();
  }

  shmemx_heap_t heap;
  int *word;
  volatile int *has_begun;
  int round = 0;
  GPU(Stream_t) own = nullptr, other = nullptr;
};

__global__ void await(int *word, int round, volatile int *has_begun) {
  *has_begun = round;
  shmemx_dev_int_wait_until(word, SHMEM_CMP_GE, round);
}

void Waiter::begin(unsigned blocks) {
  await<<<blocks, 128, 0, own>>>(word, ++round, has_begun);
  while (*has_begun != round) continue;
}

__global__ void plain() {}

__global__ void put(int *word, int round, int pe) { shmemx_dev_int_p(word, round, pe); }

__global__ void put_or_print(int *word, int round, int pe) {
  if (pe < 0) printf("PE %d\n", pe);
  shmemx_dev_int_p(word, round, pe);
}

__global__ void put_from_large_stack(int *word, int round, int pe) {
  volatile int rounds[400];
  for (int i = 0; i < 400; i++) rounds[i] = i;
  shmemx_dev_int_p(word, rounds[round], pe);
}

void launch_each_for_the_first_time() {
  Waiter waiter;
  waiter.begin();
  plain<<<1, 1, 0, waiter.other>>>();
  shmem_int_p(waiter.word, waiter.round, right);
  shmem_quiet();
  waiter.finish();
  for (auto *kernel : {put, put_or_print, put_from_large_stack}) {
    waiter.begin();
    kernel<<<1, 1, 0, waiter.other>>>(waiter.word, waiter.round, right);
    waiter.finish();
  }
}

// It meets the other PEs, and passes a count round the ring, until PE 0 is told to stop.
__global__ void circle(int *words, volatile int *is_stopping, int pe) {
  for (int round = 1; !words[1]; round++) {
    shmemx_dev_int_p(words, round, pe);
    shmemx_dev_barrier_all();
    if (words[0] != round) shmemi_fault("circle", "a put has not arrived at the barrier");
    if (shmemx_dev_my_pe() == 0 && *is_stopping)
      for (int i = 0; i < shmemx_dev_n_pes(); i++) shmemx_dev_int_p(words + 1, 1, i);
    shmemx_dev_barrier_all();
  }
}

}  // namespace

SCENARIO(first_launches_pass_a_waiting_kernel) {
  harness_start();
  launch_each_for_the_first_time();
  shmem_finalize();
}

SCENARIO(first_launches_pass_if_the_runtime_started_first) {
  if (GPU(Free)(nullptr)) harness_skip("there is no GPU");
  harness_start();
  shmem_finalize();
  first_launches_pass_a_waiting_kernel();
}

SCENARIO(heaps_and_teams_come_and_go_beside_a_kernel) {
  for (int job = 0; job < 2; job++) {
    harness_start();
    Waiter waiter;
    shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, MEMORY, 2 * MIB);
    auto *words = static_cast<int *>(shmemx_heap_calloc(heap, 2, sizeof(int)));
    circle<<<1, 1, 0, waiter.own>>>(words, waiter.has_begun, right);
    for (int i = 0; i < 10; i++) {
      shmem_team_t team;
      shmemx_heap_destroy(waiter.heap);
      waiter.heap = make_heap(SHMEM_TEAM_WORLD, MEMORY, (i + 1) * 3 * MIB);
      CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, nullptr, 0, &team), 0);
      shmem_team_destroy(team);
    }
    *waiter.has_begun = 1;
    waiter.finish();
    CHECK(shmem_int_g(words, me) > 0);
    shmem_finalize();
  }
}

// Thousands of threads print one line between them.
SCENARIO(grid_warns) {
  harness_start();
  Waiter waiter;
  waiter.begin(64);
  sleep(2);
  shmem_int_p(waiter.word, 1, me);
  shmem_quiet();
  waiter.finish();
  shmem_finalize();
}

// The exit handler returns only if the kernel ends.
SCENARIO(global_exit_ends_a_waiting_kernel) {
  harness_start();
  Waiter waiter;
  waiter.begin();
  atexit([] { puts(GPU(DeviceSynchronize)() ? "the kernel was stopped" : "the kernel ended"); });
  shmem_global_exit(5);
}

// No launcher kills PE 0, which is in the runtime when it learns of the death.
SCENARIO(kernel_ends_with_a_dead_pe) {
  shmemx_uniqueid_t id;
  int ends[2];
  CHECK_EQ(pipe(ends), 0);
  me = fork() == 0;
  if (me == 0) CHECK_EQ(shmemx_get_uniqueid(&id), 0);
  CHECK_EQ(me ? read(ends[0], &id, sizeof id) : write(ends[1], &id, sizeof id), sizeof id);
  CHECK_EQ(shmemx_init_uniqueid(&id, me, 2), 0);
  Waiter waiter;
  if (me == 0) waiter.begin();
  shmem_barrier_all();
  if (me == 1) raise(SIGKILL);
  (void)GPU(DeviceSynchronize)();
  for (;;) pause();
}
