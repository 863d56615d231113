/* Cases for a library that came through dlopen. plugin_host.c runs them. */
#include <stdio.h>
#include <stdlib.h>

#include "harness.h"
#include "plugin_host.h"

static int count_shared_mappings(void) {
  char line[1024];
  int count = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  CHECK(maps);
  while (fgets(line, sizeof line, maps)) count += strstr(line, "slabshmem (deleted)") != NULL;
  fclose(maps);
  return count;
}

static void use_heap(void) {
  int *word = shmem_malloc(sizeof *word);
  shmem_int_p(word, me, right);
  shmem_barrier_all();
  CHECK_EQ(*word, left);
  shmem_free(word);
}

SCENARIO(loading_changes_nothing) {
  CHECK_EQ(count_shared_mappings(), 0);
  CHECK_EQ(getenv("CUDA_MODULE_LOADING"), NULL);
}

SCENARIO(variables_are_symmetric) {
  harness_start();
  CHECK_GT(count_shared_mappings(), 0);
  use_heap();
  shmem_int_p(&host_variable, me, right);
  shmem_barrier_all();
  CHECK_EQ(host_variable, left);
  shmem_finalize();
}

/* It leaves the job to end at exit, which comes after dlclose. */
SCENARIO(variables_stay_private) {
  harness_start();
  use_heap();
  CHECK_EQ(shmem_pe_accessible(right), 1);
  CHECK_EQ(shmem_addr_accessible(&host_variable, right), 0);
  CHECK_EQ(shmem_ptr(&host_variable, right), NULL);
}

SCENARIO(put_to_a_variable) {
  harness_start();
  if (me == 0) shmem_int_p(&host_variable, 7, right);
  shmem_barrier_all();
}
