// The headers from plain C++: the overloads, and rocSHMEM's names with no GPU compiler.
template <typename Body>
void launch(Body body) {
  body();
}

#include "rocshmem_cases.h"

CASE(overloads_choose_by_type) {
  static double real;
  static unsigned long word;
  shmem_p(&real, 0.5 + me, right);
  shmem_atomic_add(SHMEM_CTX_DEFAULT, &word, 2UL, right);
  shmem_wait_until(&word, SHMEM_CMP_EQ, 2UL);
  shmem_quiet();
  shmem_sync(SHMEM_TEAM_WORLD);
  CHECK_EQ(real, 0.5 + left);
  CHECK_EQ(shmem_sum_reduce(SHMEM_TEAM_WORLD, &word, &word, 1), 0);
  CHECK_EQ(word, 2UL * npes);
}
