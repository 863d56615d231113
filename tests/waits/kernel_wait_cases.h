// Waits of <shmemx_device.h>, in which PE 0 waits for what never comes. CMakeLists.txt has the line
// that must end the job. The including file defines MEMORY and launch_and_finish<Body>(words).
#include <shmemx_device.h>
#include <unistd.h>

#include "make_heap.h"

template <typename Body>
void wait_alone() {
  harness_start();
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, MEMORY, 2 * MIB);
  auto *words = static_cast<int *>(shmemx_heap_calloc(heap, 4, sizeof(int)));
  shmem_int_p(words, -7, me);
  shmem_barrier_all();
  while (me) pause();
  launch_and_finish<Body>(words);
  for (;;) pause();  // a kernel that is stopped returns, just before the process ends
}

#define WAIT_SCENARIO(name, call)                 \
  struct name##_body {                            \
    static SHMEMI_ANYWHERE void run(int *words) { \
      (void)words;                                \
      call;                                       \
    }                                             \
  };                                              \
  SCENARIO(name) { wait_alone<name##_body>(); }

WAIT_SCENARIO(word, shmemx_dev_int_wait_until(words, SHMEM_CMP_GT, 3))
WAIT_SCENARIO(any_word, shmemx_dev_int_wait_until_any(words, 4, nullptr, SHMEM_CMP_EQ, 9))
WAIT_SCENARIO(barrier, shmemx_dev_barrier_all_block())
WAIT_SCENARIO(small_sum, shmemx_dev_int_sum_reduce_block(SHMEM_TEAM_WORLD, words + 1, words, 1))
