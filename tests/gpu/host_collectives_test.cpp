// The collectives of the host and of streams, against the model. It runs with a GPU or its
// stand-in.
#include <slabshmem/arch/halves.h>

#include "collective_model.h"
#ifdef HAS_FAKE_GPU
#include "fake_gpu.h"
#endif

namespace {

// clang-format off
#define ARITHMETIC(X, T, N) SHMEMI_ARITHMETIC_OPS(X, T, N)
#define BITWISE(X, T, N) SHMEMI_BITWISE_OPS(X, T, N)
#define STANDARD_REDUCERS(X) SHMEMI_KERNEL_TYPES(ARITHMETIC, X) SHMEMI_BITWISE_TYPES(BITWISE, X)
#define HALF_REDUCERS(X) SHMEMI_HALVES(ARITHMETIC, X)

#define HOST(name, ...) shmem##name(__VA_ARGS__)
#define HOST_EXTENSION(name, ...) shmemx##name(__VA_ARGS__)
#define STREAM(name, ...) shmemx##name##_on_stream(__VA_ARGS__, nullptr)

#define REDUCE(NAMED, EXTENSION, op, T, N) \
  if (call.reducer == index++) \
    return call.kind == Kind::REDUCE ? NAMED(N##op##_reduce, TYPED_ARGUMENTS(T)) : EXTENSION(N##op##_reduce_scatter, TYPED_ARGUMENTS(T));
#define HOST_REDUCE(op, T, N) REDUCE(HOST, HOST_EXTENSION, op, T, N)
#define HOST_REDUCE_HALVES(op, T, N) REDUCE(HOST_EXTENSION, HOST_EXTENSION, op, T, N)
#define STREAM_REDUCE(op, T, N) REDUCE(STREAM, STREAM, op, T, N)

// The sums come third among each type's four arithmetic reducers.
#define SCAN(NAMED, T, N) \
  if (call.reducer / 4 == index++) \
    return call.kind == Kind::INSCAN ? NAMED(N##_sum_inscan, TYPED_ARGUMENTS(T)) : NAMED(N##_sum_exscan, TYPED_ARGUMENTS(T));

#define DISPATCH(NAMED, EXTENSION, STANDARD, HALVES) \
  int index = 0; \
  switch (call.kind) { \
    MOVE_CASES(NAMED, EXTENSION); \
    case Kind::COLLECT: return NAMED(_collectmem, call.team, call.dest, call.source, call.count); \
    case Kind::ALLTOALLS: \
      return NAMED(_int_alltoalls, call.team, static_cast<int *>(call.dest), static_cast<int *>(call.source), call.dest_stride, SOURCE_STRIDE, call.count); \
    case Kind::REDUCE: \
    case Kind::REDUCE_SCATTER: STANDARD_REDUCERS(STANDARD) HALF_REDUCERS(HALVES) break; \
    default: SHMEMI_KERNEL_TYPES(SCAN, NAMED) \
  } \
  return -1

int call_on_host(const Call &call) { DISPATCH(HOST, HOST_EXTENSION, HOST_REDUCE, HOST_REDUCE_HALVES); }
int call_on_stream(const Call &call) { DISPATCH(STREAM, STREAM, STREAM_REDUCE, STREAM_REDUCE); }
std::vector<Reducer> all_reducers() { return {STANDARD_REDUCERS(REDUCER_ENTRY) HALF_REDUCERS(REDUCER_ENTRY)}; }
// clang-format on

Runner host_runner() { return {Kind::EXSCAN, all_reducers(), call_on_host, true, true, true}; }

void check_host_calls(shmemx_mem_t memory) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, memory, 8 * MIB);
  Model model(heap, 100 * KIB);
  model.check_every_reducer(host_runner());
  model.check(host_runner(), 3);
  shmemx_heap_destroy(heap);
}

void check_stream_calls(shmemx_mem_t memory, bool has_every_reducer) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, memory, 8 * MIB);
  shmemx_heap_t pinned = make_heap(SHMEMX_TEAM_SELF, SHMEMX_MEM_PINNED, MIB);
  auto *done = static_cast<uint64_t *>(shmemx_heap_calloc(pinned, 1, sizeof(uint64_t)));
  uint64_t calls = 0;
  auto run = [&](const Call &call) {
    int status = call_on_stream(call);
    shmemx_signal_set_on_stream(done, ++calls, me, nullptr);
    shmem_signal_wait_until(done, SHMEM_CMP_EQ, calls);
    return status;
  };
  Runner runner = {Kind::EXSCAN, all_reducers(), run, false, true};
  Model model(heap, 100 * KIB);
  if (has_every_reducer) model.check_every_reducer(runner);
  model.check(runner, has_every_reducer ? 2 : 1);
  shmemx_heap_destroy(pinned);
  shmemx_heap_destroy(heap);
}

template <typename T>
void check_conversions(float (*widen)(uint16_t), uint16_t (*narrow)(float)) {
  for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
    float value = Number<T>::widen({static_cast<uint16_t>(bits)});
    if (std::isnan(value)) {
      CHECK(std::isnan(widen(bits)));
      CHECK_EQ(narrow(value), 0x7fff);
      continue;
    }
    CHECK_EQ(shmemi_float_bits(widen(bits)), shmemi_float_bits(value));
    CHECK_EQ(narrow(value), bits);
    if (std::isinf(value) || (bits & 0x7fff) < 2) continue;
    // A tie with the next number, and the floats on either side of it.
    float tie = value + (value - Number<T>::widen({static_cast<uint16_t>(bits - 1)})) / 2;
    for (float near : {tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie)})
      CHECK_EQ(narrow(near), Number<T>::narrow(near).bits);
  }
}

}  // namespace

CASE(host_calls_on_host_memory) { check_host_calls(SHMEMX_MEM_HOST); }
CASE(host_calls_on_device_memory) { check_host_calls(SHMEMX_MEM_DEVICE); }
CASE(stream_calls_on_device_memory) { check_stream_calls(SHMEMX_MEM_DEVICE, true); }
CASE(stream_calls_on_pinned_memory) { check_stream_calls(SHMEMX_MEM_PINNED, false); }

CASE(conversions_round_to_nearest_even) {
  check_conversions<shmemx_half_t>(shmemi_widen_half, shmemi_narrow_to_half);
  check_conversions<shmemx_bfloat16_t>(shmemi_widen_bfloat16, shmemi_narrow_to_bfloat16);
}

CASE(pe_of_an_active_set_with_nothing_to_give_passes_null) {
  constexpr int COUNT = 100;
  static long sync[SHMEM_SYNC_SIZE], source[COUNT], dest[COUNT];
  int size = std::max(npes - 1, 1);
  int giver = size - 1;
  for (bool collects : {false, true}) {
    for (int i = 0; i < COUNT; i++) source[i] = i + me + collects;
    const long *own = me == giver ? source : nullptr;
    if (me < size && collects) shmem_collect64(dest, own, own ? COUNT : 0, 0, 0, size, sync);
    if (me < size && !collects) shmem_broadcast64(dest, own, COUNT, giver, 0, 0, size, sync);
    for (int i = 0; me < giver && i < COUNT; i++) CHECK_EQ(dest[i], i + giver + collects);
    shmem_barrier_all();
    for (long word : sync) CHECK_EQ(word, SHMEM_SYNC_VALUE);
    shmem_barrier_all();
  }
}

CASE(halves_are_copied_whole) {
  static shmemx_bfloat16_t items[8];
  static uint64_t signal;
  auto own = static_cast<uint16_t>(0x3f80 + me);
  shmemx_bfloat16_t pair[] = {{own}, {0xffff}};
  shmemx_bfloat16_p(&items[0], pair[0], right);
  shmemx_bfloat16_iput(&items[1], pair, 2, 1, 2, right);
  shmemx_bfloat16_put_signal(&items[4], pair, 2, &signal, 1, SHMEM_SIGNAL_ADD, right);
  shmem_barrier_all();
  const uint16_t expected[] = {own, own, 0, 0xffff, own, 0xffff, 0, 0};
  shmemx_bfloat16_t seen[8];
  shmemx_bfloat16_get(seen, items, 8, right);
  for (int i = 0; i < 8; i++) CHECK_EQ(seen[i].bits, expected[i]);
  CHECK_EQ(shmemx_bfloat16_g(&items[1], right).bits, own);
  CHECK_EQ(signal, 1U);
}

#ifdef HAS_FAKE_GPU
// A withdrawn kernel runs once the GPU has room, and must then change nothing.
CASE(host_calls_use_the_gpu_unless_it_is_full) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  Model model(heap, 20 * KIB);
  Runner runner = host_runner();
  runner.run = [](const Call &call) {
    fake_gpu_set_full(true);
    int status = call_on_host(call);
    shmem_team_sync(call.team);
    fake_gpu_set_full(false);
    shmem_team_sync(call.team);
    return status;
  };
  int before = fake_gpu_offloads();
  model.check(runner);
  CHECK_EQ(fake_gpu_offloads(), before);
  model.check(host_runner());
  if (shmem_team_n_pes(SHMEM_TEAM_SHARED) > 1) CHECK_GT(fake_gpu_offloads(), before);
  shmemx_heap_destroy(heap);
}

CASE(queue_refuses_a_capture_and_loses_nothing) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  auto *words = static_cast<int *>(shmemx_heap_calloc(heap, 2, sizeof(int)));
  shmemx_queue_t queue;
  int value = 42;
  CHECK_EQ(shmemx_queue_create(nullptr, &queue), SHMEMX_SUCCESS);
  fake_gpu_is_capturing = true;
  CHECK_EQ(shmemx_queue_put(queue, &words[0], &value, sizeof value, me), SHMEMX_ERR_UNSUPPORTED);
  CHECK_EQ(shmemx_queue_get(queue, &value, &words[0], sizeof value, me), SHMEMX_ERR_UNSUPPORTED);
  fake_gpu_is_capturing = false;
  CHECK_EQ(shmemx_queue_put(queue, &words[1], &value, sizeof value, me), SHMEMX_SUCCESS);
  fake_gpu_is_capturing = true;
  CHECK_EQ(shmemx_queue_flush(queue), SHMEMX_ERR_UNSUPPORTED);
  CHECK_EQ(shmemx_queue_wait(queue), SHMEMX_ERR_UNSUPPORTED);
  CHECK_EQ(shmem_int_g(&words[1], me), 0);
  shmemx_queue_destroy(queue);
  fake_gpu_is_capturing = false;
  CHECK_EQ(shmem_int_g(&words[0], me), 0);
  CHECK_EQ(shmem_int_g(&words[1], me), 42);
  shmemx_heap_destroy(heap);
}
#endif
