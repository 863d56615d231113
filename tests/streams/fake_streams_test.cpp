// The cases on the stand-in GPU, whose PEs have few blocks and so take small sizes for large.
#include "../gpu/fake_gpu.h"
#include "harness.h"

namespace {

constexpr size_t LARGE = 200 * KIB;
constexpr unsigned LATE_US = 60000;

void *ordinary_memory(size_t size) { return fake_gpu_malloc(size); }
void finish(void *stream) { fake_stream_wait(stream); }

void *new_stream() {
  static char names[16];
  static size_t count;
  return &names[count++ % sizeof names];
}

}  // namespace

#include "stream_cases.h"

CASE(team_gives_its_scratch_buffer_back) {
  Numbers numbers(100, 1);
  numbers.sum(SHMEM_TEAM_WORLD, 0, 0, nullptr);
  finish(nullptr);
  shmem_team_t team = copy_of_world();
  int before = fake_gpu_holdings();
  shmem_sync_all();
  numbers.sum(team, 0, 0, nullptr);
  finish(nullptr);
  if (npes > 1 && shmem_team_n_pes(SHMEM_TEAM_SHARED) == npes)
    CHECK_EQ(fake_gpu_holdings(), before + npes);
  shmem_team_destroy(team);
  shmem_sync_all();
  CHECK_EQ(fake_gpu_holdings(), before);
}

CASE(pe_without_room_for_scratch_still_takes_part) {
  Numbers numbers(100, 1);
  shmem_team_t team = copy_of_world();
  auto *ordinary = static_cast<int *>(ordinary_memory(MIB));
  numbers.set(0, 1);
  if (me == 0) fake_gpu_set_room(0);
  numbers.sum(team, 0, 0, nullptr);
  numbers.sum(team, 0, 0, nullptr);
  CHECK_EQ(shmemx_int_sum_reduce_on_stream(team, ordinary, numbers[0], numbers.count, nullptr), 0);
  CHECK_EQ(shmemx_int_max_reduce_on_stream(team, numbers[0], ordinary, numbers.count, nullptr), 0);
  shmem_team_destroy(team);
  fake_gpu_set_room(SIZE_MAX);
  numbers.expect(0, npes * npes * npes);
}

// The other blocks find the members' headers, while the new scratch buffer still holds junk.
CASE(first_call_of_a_team_waits_for_its_first_block) {
  Numbers numbers(MIB / 2, 1);
  size_t size = numbers.count * sizeof(int);
  auto *ordinary = static_cast<int *>(ordinary_memory(size));
  shmem_team_t team = copy_of_world();
  numbers.set(0, me + 1);
  shmemx_getmem_on_stream(ordinary, numbers[0], size, me, nullptr);
  fake_gpu_first_block_delay_us = me ? 0 : LATE_US;
  CHECK_EQ(shmemx_int_sum_reduce_on_stream(team, numbers[0], ordinary, numbers.count, nullptr), 0);
  shmem_team_destroy(team);
  fake_gpu_first_block_delay_us = 0;
  numbers.expect(0, sum_of_numbers());
}
