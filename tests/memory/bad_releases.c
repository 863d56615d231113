/* Programs that misuse shmemx_heap_release. The fault shows in a later collective call. */
#include "harness.h"

SCENARIO(released_twice) {
  harness_start();
  void *block = shmem_malloc(8);
  if (me == 1) shmemx_heap_release(SHMEMX_HEAP_DEFAULT, block);
  if (me == 1) shmemx_heap_release(SHMEMX_HEAP_DEFAULT, block);
  shmem_malloc(8);
  shmem_finalize();
}

SCENARIO(freed_after_a_release) {
  harness_start();
  void *block = shmem_malloc(8);
  if (me == 1) shmemx_heap_release(SHMEMX_HEAP_DEFAULT, block);
  shmem_free(block);
  shmem_finalize();
}
