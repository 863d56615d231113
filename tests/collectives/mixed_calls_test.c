/* The host's collectives when PEs pass different types or buffers. */
#include <complex.h>
#include <math.h>

#include "harness.h"

enum { COUNT = 1000, MOST_PES = 8 };
#define WORLD SHMEM_TEAM_WORLD

static long psync[SHMEM_SYNC_SIZE];
static long longs[(MOST_PES + 2) * COUNT];
static long work[COUNT];
static long double wide[COUNT];

CASE(types_that_give_the_same_bits_can_be_mixed) {
  static int ints[COUNT];
  static double reals[COUNT];
  for (size_t count = 2; count <= COUNT; count += COUNT - 2) {
    for (size_t i = 0; i < count; i++) reals[i] = ints[i] = -me - 1;
    if (me % 2) {
      shmem_uint_sum_reduce(WORLD, (unsigned *)ints, (unsigned *)ints, count);
      shmem_complexd_sum_reduce(WORLD, (double complex *)reals, (double complex *)reals, count / 2);
      shmem_uint8_or_reduce(WORLD, (uint8_t *)ints, (uint8_t *)ints, count * 4);
    } else {
      shmem_int_sum_reduce(WORLD, ints, ints, count);
      shmem_double_sum_reduce(WORLD, reals, reals, count);
      shmem_int32_or_reduce(WORLD, ints, ints, count);
    }
    CHECK_EQ(ints[count - 1], -npes * (npes + 1) / 2);
    CHECK(reals[count - 1] == ints[count - 1]);
  }
}

CASE(nan_wins_among_long_doubles) {
  for (size_t count = 1; count <= COUNT; count += COUNT - 1) {
    for (int turn = 0; turn < 2 * npes; turn++) {
      wide[count - 1] = me == turn / 2 ? NAN : 1;
      (turn % 2 ? shmem_longdouble_max_reduce : shmem_longdouble_min_reduce)(WORLD, wide, wide,
                                                                             count);
      CHECK(isnan(wide[count - 1]));
    }
  }
}

static void fill_part(long *part) {
  for (int i = 0; i < COUNT; i++) part[i] = me * COUNT + i;
}

CASE(active_set_takes_each_pes_own_buffers) {
  long size = npes - 1;
  long *own = longs + (long)me * COUNT;
  if (me < size) {
    fill_part(own);
    shmem_fcollect64(longs, own, COUNT, 0, 0, (int)size, psync);
    for (long i = 0; i < size * COUNT; i++) CHECK_EQ(longs[i], i);
  }
  shmem_barrier_all();
  if (me < size) {
    shmem_alltoall64(longs, longs, COUNT, 0, 0, (int)size, psync);
    for (long i = 0; i < size * COUNT; i++) CHECK_EQ(longs[i], (long)me * COUNT + i % COUNT);
  }
  shmem_barrier_all();
  if (me < size) {
    fill_part(own);
    shmem_long_sum_to_all(own + 1, own, COUNT, 0, 0, (int)size, work, psync);
    for (long i = 0; i < COUNT; i++) CHECK_EQ(own[i + 1], size * i + size * (size - 1) / 2 * COUNT);
  }
  shmem_barrier_all();
  for (int i = 0; i < SHMEM_SYNC_SIZE; i++) CHECK_EQ(psync[i], SHMEM_SYNC_VALUE);
}

CASE(alltoallv_takes_its_sizes_as_the_received_ones) {
  static size_t rows[2][MOST_PES];
  size_t *sizes = rows[me % 2];
  for (int pe = 0; pe < npes; pe++) sizes[pe] = (size_t)me * sizeof(long);
  fill_part(work);
  CHECK_EQ(shmemx_alltoallvmem(WORLD, longs, sizeof longs, sizes, work, sizes), 0);
  const long *next = longs;
  for (int pe = 0; pe < npes; pe++) {
    CHECK_EQ(sizes[pe], (size_t)pe * sizeof(long));
    for (int i = 0; i < pe; i++) CHECK_EQ(*next++, (long)pe * COUNT + (long)me * pe + i);
  }
}

/* PE 1 makes the first call, and the others the second. */
#define DIFFER(name, first, second) \
  SCENARIO(name) {                  \
    harness_start();                \
    if (me == 1) {                  \
      first;                        \
    } else {                        \
      second;                       \
    }                               \
    shmem_finalize();               \
  }
#define REDUCE(name, count) shmem_##name##_reduce(WORLD, (void *)wide, (void *)wide, count)
#define ON_TWO(name) \
  if (me < 2) shmem_##name##_to_all((void *)longs, (void *)longs, 4, 0, 0, 2, (void *)work, psync)

/* clang-format off */
DIFFER(small_types, REDUCE(float_sum, 1), REDUCE(int_sum, 1))
DIFFER(large_types, REDUCE(long_sum, COUNT), REDUCE(int_sum, (size_t)2 * COUNT))
DIFFER(signs_in_a_max, REDUCE(uint_max, 1), REDUCE(int_max, 1))
DIFFER(long_double_and_complex, REDUCE(longdouble_prod, 1), REDUCE(complexd_prod, 1))
DIFFER(source_strides, shmem_long_alltoalls(WORLD, work, longs, 2, 2, 9), shmem_long_alltoalls(WORLD, work, longs, 2, 3, 9))
DIFFER(types_on_an_active_set, ON_TWO(double_sum), ON_TWO(long_sum))
