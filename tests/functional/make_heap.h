/* A heap for a test, which is skipped where it needs a GPU and there is none. */
#ifndef TESTS_MAKE_HEAP_H
#define TESTS_MAKE_HEAP_H

#include "harness.h"

static inline shmemx_heap_t make_heap_with(shmem_team_t team, shmemx_mem_t memory, size_t size,
                                           const char *strategy) {
  shmemx_heap_t heap;
  int status = shmemx_heap_create(team, memory, strategy, size, &heap);
  if (status == SHMEMX_ERR_NO_GPU) harness_skip("there is no GPU");
  CHECK_EQ(status, SHMEMX_SUCCESS);
  return heap;
}

static inline shmemx_heap_t make_heap(shmem_team_t team, shmemx_mem_t memory, size_t size) {
  return make_heap_with(team, memory, size, NULL);
}

#endif
