/* A program for OpenSHMEM 1.2 to 1.4, in the common subset of C89 and C++98. Its status is the line
 * of the first check that failed. */
#include <mpp/shmem.h>

#define EXPECT(condition) (failed_line = failed_line || (condition) ? failed_line : __LINE__)

static int failed_line;
static long word = 3;
static volatile long lock;
static volatile short short_flag;
static volatile int int_flag;
static volatile long long_flag;

static void use_removed_routines(int next) {
  EXPECT(shmem_swap(&word, 9L, next) == 3);
  shmem_barrier_all();
  shmem_set_cache_inv();
  shmem_set_cache_line_inv(&word);
  shmem_udcflush();
  shmem_udcflush_line(&word);
  shmem_clear_cache_inv();
  shmem_clear_cache_line_inv(&word);
  EXPECT(word == 9);
}

static void use_volatile_words(int next) {
  shmem_set_lock(&lock);
  EXPECT(shmem_test_lock(&lock) == 1);
  shmem_short_p((short *)&short_flag, 1, next);
  shmem_int_p((int *)&int_flag, 2, next);
  shmem_long_p((long *)&long_flag, 3, next);
  shmem_clear_lock(&lock);

  shmem_short_wait(&short_flag, 0);
  shmem_short_wait_until(&short_flag, SHMEM_CMP_EQ, 1);
  shmem_int_wait(&int_flag, 0);
  shmem_int_wait_until(&int_flag, SHMEM_CMP_EQ, 2);
  shmem_wait(&long_flag, 0);
  shmem_wait_until(&long_flag, SHMEM_CMP_EQ, 3);
  shmem_long_wait(&long_flag, 0);
  shmem_long_wait_until(&long_flag, SHMEM_CMP_EQ, 3);
  shmem_long_wait_until(&word, SHMEM_CMP_EQ, 9);
  EXPECT(short_flag == 1 && int_flag == 2 && long_flag == 3);
}

int main(void) {
  start_pes(0);
  use_removed_routines((_my_pe() + 1) % _num_pes());
  use_volatile_words((_my_pe() + 1) % _num_pes());
  return failed_line;
}
