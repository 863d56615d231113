/* Seeded random collectives against a model, on buffers in no heap and of sizes that reach each of
 * the algorithms in messages. It runs on the stand-in GPU. */
#include <stdlib.h>

#include "../../library/src/api/bindings.h"
#include "../gpu/fake_gpu.h"
#include "make_heap.h"

enum { ROOM_WORDS = 3 << 19, MOST_PES = 32, KINDS = SHMEMI_ALLTOALLV + 1, POISON = 0x5a };

typedef struct {
  shmemi_collective_kind_t kind;
  int ranks, rank, root;
  uint32_t count, salt; /* of the words that one PE has for another */
} plan_t;

static uint32_t word_of(const plan_t *plan, int rank, size_t index) {
  return ((uint32_t)index + plan->salt) * (2654435761U + 2 * (uint32_t)rank);
}

/* The words that one rank has for another. */
static size_t count_of(const plan_t *plan, int from, int to) {
  if (plan->kind == SHMEMI_BROADCAST) return from == plan->root ? plan->count : 0;
  if (plan->kind != SHMEMI_COLLECT && plan->kind != SHMEMI_ALLTOALLV) return plan->count;
  uint32_t thirds =
      (plan->salt + (uint32_t)(from + (plan->kind == SHMEMI_ALLTOALLV) * from * to)) % 4;
  return (size_t)plan->count * thirds / 3;
}

/* Where they start in its source. With `to` the team's size, that is its end. */
static size_t start_of(const plan_t *plan, int from, int to) {
  size_t start = 0;
  if (!shmemi_is_personal(plan->kind) && plan->kind != SHMEMI_ALLTOALLV)
    return to == plan->ranks ? count_of(plan, from, 0) : 0;
  for (int earlier = 0; earlier < to; earlier++) start += count_of(plan, from, earlier);
  return start;
}

/* Returns the number of words in the result. An alltoalls takes every second word of its source. */
static size_t expect(const plan_t *plan, uint32_t *words) {
  bool sums = shmemi_combines(plan->kind);
  int end = plan->kind == SHMEMI_INSCAN   ? plan->rank + 1
            : plan->kind == SHMEMI_EXSCAN ? plan->rank
                                          : plan->ranks;
  size_t stride = plan->kind == SHMEMI_ALLTOALLS ? 2 : 1;
  size_t used = 0;
  if (sums) memset(words, 0, plan->count * sizeof *words);
  for (int from = 0; from < end; from++) {
    size_t start = start_of(plan, from, plan->rank);
    size_t count = count_of(plan, from, plan->rank);
    for (size_t i = 0; i < count; i++)
      words[used + i] = (sums ? words[i] : 0) + word_of(plan, from, (start + i) * stride);
    if (!sums) used += count;
  }
  return sums ? plan->count : used;
}

static uint32_t *staging;

/* Either may be in device memory. */
static void copy(void *dest, const void *source, size_t size) {
  shmem_putmem(staging, source, size, me);
  shmem_quiet();
  shmem_getmem(dest, staging, size, me);
}

typedef int runner_t(const shmemi_collective_t *args);

/* memory has room for twice ROOM_WORDS, and for two rows of sizes. */
static void check_call(runner_t *run, shmem_team_t team, plan_t plan, uint32_t *memory,
                       bool is_in_place) {
  static uint32_t given[ROOM_WORDS], wanted[ROOM_WORDS], seen[ROOM_WORDS];
  size_t sizes[MOST_PES];
  size_t row = (size_t)plan.ranks * sizeof *sizes;
  size_t count = expect(&plan, wanted);
  size_t gives = start_of(&plan, plan.rank, plan.ranks) * (plan.kind == SHMEMI_ALLTOALLS ? 2 : 1);
  for (size_t i = 0; i < gives; i++) given[i] = word_of(&plan, plan.rank, i);
  for (int to = 0; to < plan.ranks; to++)
    sizes[to] = count_of(&plan, plan.rank, to) * sizeof *given;

  shmemi_collective_t args =
      shmemi_collective(plan.kind, team, memory, is_in_place ? memory : memory + ROOM_WORDS,
                        plan.count * sizeof *given);
  if (plan.kind == SHMEMI_COLLECT) args.size = sizes[0];
  if (plan.kind == SHMEMI_ALLTOALLV) {
    args.size = count * sizeof *given;
    args.received = (size_t *)(void *)(memory + (size_t)2 * ROOM_WORDS);
    args.sizes = args.received + MOST_PES;
    copy(args.received + MOST_PES, sizes, row);
  }
  args.root = plan.kind == SHMEMI_BROADCAST ? plan.root : 0;
  args.reducer = (shmemi_reducer_t)SHMEMI_REDUCER(_sum, uint32_t);
  args.dest_stride = 1;
  args.source_stride = 2;
  memset(seen, POISON, (count + 1) * sizeof *seen);
  copy(args.dest, seen, (count + 1) * sizeof *seen);
  copy((void *)args.source, given, gives * sizeof *given);
  wanted[count] = is_in_place && gives > count ? given[count] : seen[count];

  CHECK_EQ(run(&args), 0);
  copy(seen, args.dest, (count + 1) * sizeof *seen);
  size_t checked = count + !(is_in_place && plan.kind == SHMEMI_REDUCE_SCATTER);
  if (memcmp(seen, wanted, checked * sizeof *seen) != 0)
    fprintf(stderr, "kind %d, %u words, %d ranks, in place %d\n", plan.kind, plan.count, plan.ranks,
            is_in_place);
  for (size_t i = 0; i < checked; i++) CHECK_EQ(seen[i], wanted[i]);
  if (plan.kind != SHMEMI_ALLTOALLV) return;
  copy(sizes, args.received, row);
  for (int from = 0; from < plan.ranks; from++)
    CHECK_EQ(sizes[from], count_of(&plan, from, plan.rank) * sizeof *given);
}

/* In every other call, each PE takes its own kind of memory. */
static void check_calls(runner_t *run, uint32_t *const memories[3], bool tries_in_place) {
  shmem_team_t teams[] = {SHMEM_TEAM_WORLD, shuffled_team(npes - (npes > 2))};
  const uint32_t largest[] = {0, 3, 200, 3000, 40000, ROOM_WORDS};
  uint64_t state = 26;
  for (int turn = 0; turn < KINDS * (int)(sizeof largest / sizeof *largest); turn++) {
    shmem_team_t team = teams[next_random(&state) % 2];
    plan_t plan = {(shmemi_collective_kind_t)(turn % KINDS), shmem_team_n_pes(team),
                   shmem_team_my_pe(team)};
    bool is_whole = plan.kind == SHMEMI_BROADCAST ||
                    (shmemi_combines(plan.kind) && plan.kind != SHMEMI_REDUCE_SCATTER);
    uint32_t most = (uint32_t)shmemi_min(largest[turn / KINDS],
                                         (ROOM_WORDS - 1) / (is_whole ? 1 : (size_t)npes) /
                                             (plan.kind == SHMEMI_ALLTOALLS ? 50 : 1));
    plan.count = most - (uint32_t)(next_random(&state) % (most / 3 + 1));
    plan.salt = (uint32_t)next_random(&state);
    bool is_in_place = next_random(&state) % 3 == 0 && tries_in_place;
    if (team == SHMEM_TEAM_INVALID) continue;
    plan.root = (int)(plan.salt % (uint32_t)plan.ranks);
    check_call(run, team, plan, memories[(plan.salt / 14 + plan.salt / 7 % 2 * (uint32_t)me) % 3],
               is_in_place);
  }
  shmem_team_destroy(teams[1]);
}

enum { SUMMED_BYTES = 1200012, MEMORY_BYTES = 2 * ROOM_WORDS * 4 + 2 * MOST_PES * 8 };

static shmemx_heap_t open_device_heap(void) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 32 * MIB);
  staging = shmem_malloc(ROOM_WORDS * sizeof *staging);
  return heap;
}

static void close_device_heap(shmemx_heap_t heap) {
  shmem_free(staging);
  shmemx_heap_destroy(heap);
}

static int call_on_host(const shmemi_collective_t *args) {
  return shmemi_collective_on_host("a call", args);
}

CASE(host_calls_on_any_memory_match_the_model) {
  shmemx_heap_t heap = open_device_heap();
  uint32_t *memories[] = {malloc(MEMORY_BYTES), fake_gpu_malloc(MEMORY_BYTES),
                          shmemx_heap_malloc(heap, MEMORY_BYTES)};
  check_calls(call_on_host, memories, true);
  free(memories[0]);
  close_device_heap(heap);
}

/* Sums in place, in static data and in a device heap, at sizes for each algorithm. */
static void check_sums(runner_t *run, shmemi_reducer_t reducer, const void *given,
                       const void *wanted) {
  static char seen[SUMMED_BYTES];
  shmemx_heap_t heap = open_device_heap();
  char *const places[] = {shmemx_heap_malloc(heap, SUMMED_BYTES),
                          run == call_on_host ? seen : NULL};
  const size_t sizes[] = {12, 9000, SUMMED_BYTES};
  for (int i = 0; i < 6 && places[i / 3]; i++) {
    shmemi_collective_t args = shmemi_collective(SHMEMI_REDUCE, SHMEM_TEAM_WORLD, places[i / 3],
                                                 places[i / 3], sizes[i % 3]);
    args.reducer = reducer;
    copy(args.dest, given, args.size);
    CHECK_EQ(run(&args), 0);
    copy(seen, args.dest, args.size);
    CHECK(memcmp(seen, wanted, args.size) == 0);
  }
  close_device_heap(heap);
}

/* Above 2,048 a half holds only even numbers, so a sum that is rounded on its way loses the ones.
 */
static void check_halves(runner_t *run) {
  enum { COUNT = SUMMED_BYTES / 2, ONE = 0x3c00, BITS_OF_2048 = 0x6800 };
  static uint16_t given[COUNT], wanted[COUNT];
  int ones = (npes - 1) / 2 * 2;
  for (int i = 0; i < COUNT; i++) {
    given[i] = (uint16_t)(!me ? BITS_OF_2048 + i % 500 : me <= ones ? ONE : 0);
    wanted[i] = (uint16_t)(BITS_OF_2048 + i % 500 + ones / 2);
  }
  check_sums(run, (shmemi_reducer_t)SHMEMI_REDUCER_half(_sum), given, wanted);
}

static void check_averages(runner_t *run) {
  enum { COUNT = SUMMED_BYTES / 4 };
  static float given[COUNT], wanted[COUNT];
  for (int i = 0; i < COUNT; i++) {
    given[i] = (float)(i % 1000 + me);
    wanted[i] = (float)(i % 1000) + (float)(npes - 1) / 2;
  }
  check_sums(run, (shmemi_reducer_t)SHMEMI_REDUCER(_avg, float), given, wanted);
}

CASE(host_rounds_halves_once) { check_halves(call_on_host); }
CASE(host_divides_averages_once) { check_averages(call_on_host); }
