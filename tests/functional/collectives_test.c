/* Every collective against its definition, on the world, on a reversed team and on active sets. */
#include <complex.h>

#include "harness.h"

enum { MOST = 3000, MOST_PES = 8 };
/* Element counts: none, up to what fits in a barrier's payload, just above that, and many. */
static const size_t COUNTS[] = {0, 1, 5, 6, 77, MOST};

static int64_t source[MOST_PES * MOST * 2];
static int64_t dest[MOST_PES * MOST * 3 + 1];

static int64_t value_of(int rank, size_t index) { return rank * 1000003 + (int64_t)index + 1; }

static void prepare(int rank) {
  for (size_t i = 0; i < sizeof source / sizeof *source; i++) source[i] = value_of(rank, i);
  memset(dest, 0, sizeof dest);
  shmem_barrier_all();
}

/* The PEs of a collective: a team, or if that is NULL, the active set in the other fields. */
typedef struct {
  shmem_team_t team;
  int start, log_stride, size, rank;
} party_t;

static long psync[SHMEM_SYNC_SIZE];
#define SET party.start, party.log_stride, party.size
#define EITHER(on_team, on_set) CHECK_EQ(party.team ? (on_team) : ((on_set), 0), 0)

static void check_broadcast(party_t party, size_t count) {
  int root = party.size - 1;
  EITHER(shmem_int64_broadcast(party.team, dest, source, count, root),
         shmem_broadcast64(dest, source, count, root, SET, psync));
  bool receives = party.team || party.rank != root;
  for (size_t i = 0; i <= count; i++)
    CHECK_EQ(dest[i], (receives && i < count ? value_of(root, i) : 0));
}

static void check_fcollect(party_t party, size_t count) {
  EITHER(shmem_fcollect(party.team, dest, source, count),
         shmem_fcollect64(dest, source, count, SET, psync));
  size_t total = count * (size_t)party.size;
  for (size_t i = 0; i < total; i++) CHECK_EQ(dest[i], value_of((int)(i / count), i % count));
  CHECK(!dest[total]);
}

static void check_collect(party_t party, size_t count) {
  size_t own = count * (size_t)(party.rank % 3);
  EITHER(shmem_collectmem(party.team, dest, source, own * 8),
         shmem_collect32(dest, source, own * 2, SET, psync));
  const int64_t *next = dest;
  for (int rank = 0; rank < party.size; rank++)
    for (size_t i = 0; i < count * (size_t)(rank % 3); i++) CHECK_EQ(*next++, value_of(rank, i));
  CHECK(!*next);
}

static void check_alltoall(party_t party, size_t count) {
  EITHER(shmem_alltoall(party.team, dest, source, count),
         shmem_alltoall64(dest, source, count, SET, psync));
  for (size_t i = 0; i < count * (size_t)party.size; i++)
    CHECK_EQ(dest[i], value_of((int)(i / count), (size_t)party.rank * count + i % count));
}

static void check_alltoalls(party_t party, size_t count) {
  EITHER(shmem_alltoalls(party.team, dest, source, 3, 2, count),
         shmem_alltoalls64(dest, source, 3, 2, count, SET, psync));
  for (size_t i = 0; i < count * (size_t)party.size; i++) {
    CHECK_EQ(dest[3 * i], value_of((int)(i / count), 2 * ((size_t)party.rank * count + i % count)));
    CHECK(!dest[3 * i + 1]);
  }
}

static void expect_sums(const int64_t *sums, size_t count, int ranks) {
  for (size_t i = 0; i < count; i++) {
    int64_t sum = 0;
    for (int rank = 0; rank < ranks; rank++) sum += value_of(rank, i);
    CHECK_EQ(sums[i], sum);
  }
}

static void check_reduce_in_place(party_t party, size_t count) {
  static long work[MOST];
  EITHER(shmem_sum_reduce(party.team, source, source, count),
         shmem_long_sum_to_all(source, source, (int)count, SET, work, psync));
  expect_sums(source, count, party.size);
  CHECK_EQ(source[count], value_of(party.rank, count));
}

static void check_scans(party_t party, size_t count) {
  if (!party.team) return;
  CHECK_EQ(shmem_sum_inscan(party.team, dest, source, count), 0);
  expect_sums(dest, count, party.rank + 1);
  CHECK_EQ(shmem_int64_sum_exscan(party.team, source, source, count), 0);
  expect_sums(source, count, party.rank);
}

static void check_all(party_t party) {
  void (*const checks[])(party_t, size_t) = {
      check_broadcast, check_fcollect,        check_collect, check_alltoall,
      check_alltoalls, check_reduce_in_place, check_scans};
  CHECK_LE(npes, MOST_PES);
  for (size_t check = 0; check < sizeof checks / sizeof *checks; check++) {
    for (size_t i = 0; i < sizeof COUNTS / sizeof *COUNTS; i++) {
      prepare(party.rank);
      if (party.rank >= 0) checks[check](party, COUNTS[i]);
      shmem_barrier_all();
      for (int word = 0; word < SHMEM_SYNC_SIZE; word++) CHECK_EQ(psync[word], SHMEM_SYNC_VALUE);
    }
  }
}

CASE(on_the_world) { check_all((party_t){SHMEM_TEAM_WORLD, .size = npes, .rank = me}); }

CASE(on_a_reversed_team) {
  int size = npes > 2 ? npes - 1 : npes;
  shmem_team_t team;
  CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -1, size, NULL, 0, &team), 0);
  check_all((party_t){team, .size = size, .rank = shmem_team_my_pe(team)});
  shmem_team_destroy(team);
}

CASE(on_active_sets) {
  check_all((party_t){NULL, 0, 0, npes, me});
  check_all((party_t){NULL, 0, 1, (npes + 1) / 2, me % 2 ? -1 : me / 2});
  if (npes > 1) check_all((party_t){NULL, 1, 0, npes - 1, me - 1});
}

/* These are large enough to skip the cache. Neither end is aligned. */
CASE(large_reductions) {
  const size_t count = 3 * MIB + 5;
  int *given = shmem_calloc(2 * count + 2, sizeof(int));
  int *result = given + count + 1;
  int ranks = npes * (npes - 1) / 2;
  for (size_t i = 0; i < count; i++) given[i] = (int)i + me;
  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, result, given, count);
  for (size_t i = 0; i < count; i++) CHECK_EQ(result[i], (int)i * npes + ranks);
  CHECK(result[-1] == 0 && result[count] == 0);

  size_t part = count / (size_t)npes;
  shmem_barrier_all();
  shmemx_int_max_reduce_scatter(SHMEM_TEAM_WORLD, result, given, part);
  for (size_t i = 0; i < part; i++) CHECK_EQ(result[i], (int)((size_t)me * part + i) + npes - 1);

  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, given, given, count);
  for (size_t i = 0; i < count; i++) CHECK_EQ(given[i], (int)i * npes + ranks);
  shmem_free(given);
}

CASE(active_set_barriers_may_reuse_their_psync) {
  static long arrivals;
  for (long round = 1; me && round <= 200; round++) {
    shmem_long_atomic_inc(&arrivals, 1);
    shmem_barrier(1, 0, npes - 1, psync);
    CHECK_EQ(shmem_long_atomic_fetch(&arrivals, 1), round * (npes - 1));
    shmem_sync(1, 0, npes - 1, psync);
  }
}

#define TYPED_CASES "reductions_typed.h"
#include "each_type.h"
#define TYPE(X) X(float _Complex, _complexf, COMPLEX)
#include TYPED_CASES
#define TYPE(X) X(double _Complex, _complexd, COMPLEX)
#include TYPED_CASES
