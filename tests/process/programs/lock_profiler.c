/* Defines two routines as a profiler does, and exits with 0 if its own calls reach them. */
#include <shmem.h>
#ifdef WITHOUT_PSHMEM_H
void pshmem_set_lock(long *lock);
void pshmem_int_wait_until(int *ivar, int cmp, int cmp_value);
#else
#include <pshmem.h>
#endif

static int calls;
static long word;

void shmem_set_lock(long *lock) {
  calls++;
  pshmem_set_lock(lock);
}

void shmem_int_wait_until(int *ivar, int cmp, int cmp_value) {
  calls++;
  pshmem_int_wait_until(ivar, cmp, cmp_value);
}

int main(void) {
  void (*set_lock)(long *) = shmem_set_lock;
  shmem_init();
  shmem_set_lock(&word);
  shmem_clear_lock(&word);
  set_lock(&word);
  shmem_clear_lock(&word);
  shmem_int_wait_until(&calls, SHMEM_CMP_GT, 0);
  shmem_finalize();
  return calls != 3;
}
