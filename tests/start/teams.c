/* The limit on teams holds for each PE, however its teams lie in the slots. */
#include "harness.h"

enum { LIMIT = 4093 };

static shmem_team_t split(int first, int size) {
  shmem_team_t team;
  CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, first, 1, size, NULL, 0, &team), 0);
  return team;
}

/* Of the first 4,093 slots, one PE keeps the even ones and the other the odd ones. */
CASE(two_pes_always_have_a_slot_in_common) {
  static shmem_team_t own[LIMIT];
  static int word;
  CHECK_EQ(npes, 2);
  for (int i = 0; i < LIMIT; i++) {
    shmem_team_t of_first = split(0, 1);
    shmem_team_t of_second = split(1, 1);
    own[i] = me ? of_second : of_first;
  }
  for (int i = me; i < LIMIT; i += 2) shmem_team_destroy(own[i]);
  shmem_team_t both = split(0, 2);
  word = me + 1;
  shmem_int_sum_reduce(both, &word, &word, 1);
  CHECK_EQ(word, 3);
}
