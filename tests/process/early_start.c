/* A job that a constructor starts. With the static archive, it runs before the library's own. */
#include "harness.h"

__attribute__((constructor(101))) static void start_early(void) { harness_start(); }

SCENARIO(variables_are_symmetric) {
  static int word = -1;
  shmem_int_p(&word, me, right);
  shmem_barrier_all();
  CHECK_EQ(word, left);
  shmem_finalize();
}
