/* Programs for a profiler or a debugger to watch. CMakeLists.txt says what they must show. */
#include <glob.h>
#include <nvshmem.h>

#include "eventually.h"
#include "harness.h"

static long words[2];

SCENARIO(calls_of_every_kind) {
  static char buffer[MIB];
  harness_start();
  char *block = shmem_malloc(MIB);
  shmem_putmem(block, buffer, 64 * KIB - 1, 0);
  shmem_putmem(block, buffer, 64 * KIB, 0);
  shmem_getmem_nbi(buffer, block, MIB, 0);
  shmem_long_p(words, 1, 0);
  shmem_long_atomic_inc(words, 0);
  shmem_barrier_all();
  CHECK(shmem_long_test(words, SHMEM_CMP_EQ, 2));
  shmem_long_wait_until(words, SHMEM_CMP_EQ, 2);
  shmem_long_sum_reduce(SHMEM_TEAM_WORLD, words, words, 2);
  shmem_free(block);
  shmem_finalize();
}

SCENARIO(bad_put) {
  harness_start();
  if (me == npes - 1) shmem_long_p(words, 1, 9);
  shmem_barrier_all();
}

SCENARIO(bad_free_in_a_wrapper) {
  setenv("ROCSHMEM_HEAP_MEMORY", "host", 1);
  nvshmem_init();
  nvshmem_free(words);
}

static bool has_thread(const char *name) {
  glob_t files;
  bool is_found = false;
  CHECK_EQ(glob("/proc/self/task/*/comm", 0, NULL, &files), 0);
  for (size_t i = 0; i < files.gl_pathc; i++) {
    char text[32] = "";
    FILE *file = fopen(files.gl_pathv[i], "r");
    is_found |= file && fgets(text, sizeof text, file) && strcmp(text, name) == 0;
    if (file) fclose(file);
  }
  globfree(&files);
  return is_found;
}

/* A thread takes its name when it first runs. */
CASE(threads_have_names) {
  CHECK_WITHIN(20, has_thread("[shmem watcher]\n"));
  CHECK_WITHIN(20, has_thread("[shmem network]\n"));
}
