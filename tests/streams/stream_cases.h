// Collectives on streams, against the model. The file that includes this first defines
// ordinary_memory(size), new_stream() and finish(stream) for its GPU.
#ifndef TESTS_STREAM_CASES_H
#define TESTS_STREAM_CASES_H

#include <unistd.h>

#include "../gpu/collective_model.h"

namespace {

// clang-format off
#define STREAM(name, ...) shmemx##name##_on_stream(__VA_ARGS__, nullptr)
#define SOME_REDUCERS(X) \
  X(_sum, shmemx_bfloat16_t, _bfloat16) X(_sum, float, _float) X(_max, short, _short) X(_sum, shmemx_half_t, _half)
#define REDUCE(op, T, N) \
  if (call.reducer == index++) \
    return call.kind == Kind::REDUCE ? STREAM(N##op##_reduce, TYPED_ARGUMENTS(T)) : STREAM(N##op##_reduce_scatter, TYPED_ARGUMENTS(T));
// clang-format on

int enqueue(const Call &call) {
  switch (call.kind) {
    MOVE_CASES(STREAM, STREAM);
    case Kind::COLLECT: return STREAM(_collectmem, call.team, call.dest, call.source, call.count);
    case Kind::ALLTOALLS:
      return STREAM(_int_alltoalls, call.team, static_cast<int *>(call.dest),
                    static_cast<int *>(call.source), call.dest_stride, SOURCE_STRIDE, call.count);
    case Kind::INSCAN: return STREAM(_float_sum_inscan, TYPED_ARGUMENTS(float));
    case Kind::EXSCAN: return STREAM(_float_sum_exscan, TYPED_ARGUMENTS(float));
    default: break;
  }
  int index = 0;
  SOME_REDUCERS(REDUCE)
  return -1;
}

// The model's buffers lie in one heap. For each call a PE moves them all to a place of its own.
class Bench {
 public:
  enum Place { SAME_HEAP, OTHER_HEAP, GROWING_SLAB, ORDINARY, MANAGED, PLACES };

  explicit Bench(size_t largest)
      : room_((4 * largest * npes / KIB + 64) * KIB),
        size_(2 * room_ + 4 * KIB),
        heap_(make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 4 * size_ + 64 * MIB)),
        other_(make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 2 * size_)),
        managed_(make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_MANAGED, 2 * size_)),
        model_(heap_, largest, room_) {
    size_t own = size_t{256} * me;
    shmemx_heap_malloc(heap_, 4 * KIB);  // for the model's sizes to end in
    CHECK_EQ(shmemx_slab_create_growing(heap_, nullptr, 0, 0, &slab_), 0);
    CHECK_EQ(shmemx_slab_reserve(slab_, size_ + own), 0);
    places_ = {static_cast<char *>(shmemx_heap_malloc(heap_, size_ + 4 * KIB)) + own,
               static_cast<char *>(shmemx_heap_malloc(other_, size_ + 4 * KIB)) + own,
               slab_.base + own, static_cast<char *>(ordinary_memory(size_)),
               static_cast<char *>(shmemx_heap_malloc(managed_, size_))};
  }
  Bench(const Bench &) = delete;

  ~Bench() {
    shmemx_slab_destroy(slab_);
    for (shmemx_heap_t heap : {managed_, other_, heap_}) shmemx_heap_destroy(heap);
  }

  // Each PE picks among the first places. `before` runs just ahead of each call.
  void check(
      int places, Kind last, int rounds, const std::function<void()> &before = [] {}) {
    auto run = [&](Call call) {
      auto *home = static_cast<char *>(shmemx_heap_base(heap_));
      char *place = places_[next_random(&seed_) % places];
      auto move = [&](auto *&pointer) {
        if (pointer)
          pointer = reinterpret_cast<std::remove_reference_t<decltype(pointer)>>(
              place + (reinterpret_cast<char *>(pointer) - home));
      };
      move(call.dest), move(call.source), move(call.sizes), move(call.received);
      copy(place, home, true);
      before();
      int status = enqueue(call);
      copy(place, home, false);
      finish(nullptr);
      return status;
    };
    Runner runner = {last, {SOME_REDUCERS(REDUCER_ENTRY)}, run, false, true};
    model_.check(runner, rounds);
  }

 private:
  void copy(char *place, char *home, bool goes_out) const {
    if (goes_out) shmemx_getmem_on_stream(place, home, size_, me, nullptr);
    if (!goes_out) shmemx_putmem_on_stream(home, place, size_, me, nullptr);
  }

  size_t room_, size_;
  shmemx_heap_t heap_, other_, managed_;
  shmemx_slab_t slab_{};
  Model model_;
  std::array<char *, PLACES> places_{};
  uint64_t seed_ = me + 1;
};

// Numbers in a device heap, which streams fill and the host reads.
struct Numbers {
  explicit Numbers(size_t each, size_t arrays)
      : count(each),
        heap(make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, count * arrays * sizeof(int) + MIB)),
        all(static_cast<int *>(shmemx_heap_calloc(heap, count * arrays, sizeof(int)))),
        gate(static_cast<uint64_t *>(shmemx_heap_calloc(heap, 1, sizeof(uint64_t)))) {}
  Numbers(const Numbers &) = delete;
  ~Numbers() { shmemx_heap_destroy(heap); }

  int *operator[](size_t index) const { return all + index * count; }

  void set(size_t index, int value) const {
    shmem_int_put((*this)[index], std::vector<int>(count, value).data(), count, me);
    shmem_quiet();
  }

  void expect(size_t index, int value) const {
    std::vector<int> seen(count);
    shmem_int_get(seen.data(), (*this)[index], count, me);
    CHECK_EQ(static_cast<size_t>(std::count(seen.begin(), seen.end(), value)), count);
  }

  void sum(shmem_team_t team, size_t dest, size_t source, void *stream) const {
    CHECK_EQ(shmemx_int_sum_reduce_on_stream(team, (*this)[dest], (*this)[source], count, stream),
             0);
  }

  size_t count;
  shmemx_heap_t heap;
  int *all;
  uint64_t *gate;
};

shmem_team_t copy_of_world() {
  shmem_team_t team;
  CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, nullptr, 0, &team), 0);
  return team;
}

int sum_of_numbers() { return npes * (npes + 1) / 2; }

}  // namespace

CASE(each_pe_passes_buffers_of_its_own_in_any_heap_or_slab) {
  Bench(LARGE / npes).check(Bench::ORDINARY, Kind::EXSCAN, 2);
}

CASE(buffers_may_be_any_memory_of_the_gpu) {
  Bench(40 * KIB).check(Bench::PLACES, Kind::EXSCAN, 2);
}

CASE(large_buffers_may_be_ordinary_memory) {
  Bench(6 * MIB / npes / npes).check(Bench::MANAGED, Kind::REDUCE_SCATTER, 1);
}

// Each call takes three rounds or more. The last ends inside a vector, and odd PEs are unaligned.
CASE(staged_calls_go_in_rounds) {
  constexpr size_t WHOLE = 26 * MIB / sizeof(float) + 3, GATHERED = WHOLE / 2;
  const size_t part = GATHERED / npes, room = std::max(WHOLE, GATHERED * npes);
  Numbers numbers(room, 1);
  auto *home = reinterpret_cast<float *>(numbers[0]);
  float *source = static_cast<float *>(ordinary_memory((WHOLE + 1) * sizeof(float))) + me % 2;
  float *dest = static_cast<float *>(ordinary_memory((room + 1) * sizeof(float))) + me % 2;
  auto given = [](size_t pe, size_t i) { return static_cast<float>(i % 1021 + 7 * pe); };
  auto total = [&](size_t i) {
    return static_cast<float>(npes) * (given(0, i) + given(npes - 1, i)) / 2;
  };
  std::vector<float> values(room);
  auto expect = [&](int status, const float *result, size_t count, auto value_at) {
    CHECK_EQ(status, 0);
    shmemx_putmem_on_stream(home, result, count * sizeof(float), me, nullptr);
    finish(nullptr);
    shmem_float_get(values.data(), home, count, me);
    size_t same = 0;
    while (same < count && values[same] == value_at(same)) same++;
    CHECK_EQ(same, count);
  };
  for (size_t i = 0; i < WHOLE; i++) values[i] = given(me, i);
  shmem_float_put(home, values.data(), WHOLE, me);
  shmem_quiet();
  shmemx_getmem_on_stream(source, home, WHOLE * sizeof(float), me, nullptr);

  expect(STREAM(_float_broadcast, SHMEM_TEAM_WORLD, dest, source, WHOLE, npes - 1), dest, WHOLE,
         [&](size_t i) { return given(npes - 1, i); });
  expect(STREAM(_float_fcollect, SHMEM_TEAM_WORLD, dest, source, GATHERED), dest, GATHERED * npes,
         [&](size_t i) { return given(i / GATHERED, i % GATHERED); });
  expect(STREAM(_float_alltoall, SHMEM_TEAM_WORLD, dest, source, part), dest, part * npes,
         [&](size_t i) { return given(i / part, me * part + i % part); });
  expect(STREAM(_float_sum_reduce_scatter, SHMEM_TEAM_WORLD, dest, source, part), dest, part,
         [&](size_t i) { return total(me * part + i); });
  expect(STREAM(_float_sum_reduce, SHMEM_TEAM_WORLD, source, source, WHOLE), source, WHOLE, total);
}

// Meanwhile the others' blocks leave, and their leaders adopt the work.
CASE(one_pe_comes_late) {
  int calls = 0;
  Bench(LARGE / npes).check(Bench::MANAGED, Kind::REDUCE_SCATTER, 1, [&] {
    if (++calls % 4 == 0 && me == calls / 4 % npes) usleep(LATE_US);
  });
}

// Each PE has earlier work on another stream, and the second call needs the first one's result.
CASE(calls_from_several_streams_run_in_their_order) {
  void *streams[] = {new_stream(), new_stream()};
  for (size_t count : {size_t{64}, LARGE / sizeof(int)}) {
    Numbers numbers(count, 3);
    for (int round = 1; round <= 4; round++) {
      numbers.set(0, round * (me + 1));
      shmemx_signal_wait_until_on_stream(numbers.gate, SHMEM_CMP_EQ, round, streams[me % 2]);
      numbers.sum(SHMEM_TEAM_WORLD, 1, 0, streams[round % 2]);
      numbers.sum(SHMEM_TEAM_WORLD, 2, 1, streams[1 - round % 2]);
      usleep(3000);
      shmem_uint64_p(numbers.gate, round, me);
      shmem_quiet();
      for (void *stream : streams) finish(stream);
      numbers.expect(1, round * sum_of_numbers());
      numbers.expect(2, round * sum_of_numbers() * npes);
    }
  }
}

// On a shared GPU, the first PE's blocks would leave the others no room.
CASE(many_teams_wait_for_a_late_pe_at_once) {
  constexpr size_t TEAMS = 7;
  Numbers numbers(4 * LARGE / sizeof(int), TEAMS);
  std::vector<std::pair<shmem_team_t, void *>> teams;
  for (size_t i = 0; i < TEAMS; i++) {
    teams.emplace_back(copy_of_world(), new_stream());
    numbers.set(i, static_cast<int>(i) * (me + 1));
  }
  if (me) usleep(LATE_US);
  for (size_t i = 0; i < TEAMS; i++) numbers.sum(teams[i].first, i, i, teams[i].second);
  for (size_t i = 0; i < TEAMS; i++) {
    finish(teams[i].second);
    numbers.expect(i, static_cast<int>(i) * sum_of_numbers());
    shmem_team_destroy(teams[i].first);
  }
}

// A team's destruction waits for all members' calls, and the next team finds nothing of them.
CASE(teams_follow_each_other_in_a_late_slot) {
  Numbers numbers(100, 2);
  std::vector<shmem_team_t> earlier(50);
  for (shmem_team_t &team : earlier) team = copy_of_world();
  for (int round = 1; round <= 24; round++) {
    shmem_team_t team = copy_of_world();
    numbers.set(0, round * (me + 1));
    for (int calls = 0; calls < 2 + round % 2; calls++) numbers.sum(team, 1, 0, nullptr);
    shmem_team_destroy(team);
    numbers.expect(1, round * sum_of_numbers());
  }
  for (shmem_team_t team : earlier) shmem_team_destroy(team);
}

#endif
