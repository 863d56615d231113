// shmemx_dev_malloc and its family. The file that includes this defines what growth_cases.h needs,
// and shared_words(count), which gives memory for both the host and kernels with no job.
#ifndef TESTS_DEV_HEAP_CASES_H
#define TESTS_DEV_HEAP_CASES_H

#include "growth_fixture.h"

inline void open_dev_heap(size_t limit) {
  int status = shmemx_dev_heap_open(limit);
  if (status == SHMEMX_ERR_NO_GPU) harness_skip("there is no GPU");
  CHECK_EQ(status, 0);
}

// Each thread takes a block, and keeps it. Returns how many got one.
inline size_t take_blocks(size_t size) {
  static size_t *const words = shared_words(THREADS);
  size_t *addresses = words;  // which a kernel can capture
  launch(
      1, THREADS, KERNEL {
        auto *bytes = static_cast<char *>(shmemx_dev_malloc(size));
        if (bytes) bytes[0] = bytes[size - 1] = 1;
        addresses[thread()] = bytes ? reinterpret_cast<size_t>(bytes) : NO_BLOCK;
      });
  Blocks blocks(THREADS);
  for (unsigned i = 0; i < THREADS; i++) blocks[i] = {addresses[i], size, Call::NONE};
  return check_apart(blocks);
}

// The second round gets the memory that the first has written to.
inline void use_every_call() {
  launch(
      2, THREADS, KERNEL {
        for (int round = 0; round < 2; round++) {
          auto *own = static_cast<unsigned *>(shmemx_dev_calloc(5, sizeof(unsigned)));
          HOLDS(own && !own[0] && !own[4]);
          own[0] = own[4] = thread() + 1;
          own = static_cast<unsigned *>(shmemx_dev_realloc(own, 5000));
          HOLDS(own && own[0] == thread() + 1 && own[4] == own[0]);
          shmemx_dev_free(own);
        }
      });
  launch(
      2, THREADS, KERNEL {
        for (int round = 0; round < 2; round++) {
          auto *all = static_cast<unsigned *>(shmemx_dev_calloc_block(threads(), sizeof(unsigned)));
          HOLDS(all && !all[thread()]);
          all[thread()] = thread() + 1;
          all = static_cast<unsigned *>(shmemx_dev_realloc_block(all, 20 * MIB));
          HOLDS(all && all[threads() - 1 - thread()] == threads() - thread());
          shmemx_dev_free_block(all);
        }
        void *last = shmemx_dev_malloc_block(MIB);
        HOLDS(last);
        shmemx_dev_free_block(last);
      });
  CHECK_EQ(take_blocks(MIB), THREADS);
}

CASE(dev_heap_serves_inside_a_job) {
  open_dev_heap(0);
  CHECK_EQ(shmemx_dev_heap_open(0), SHMEMX_ERR_INVALID);
  use_every_call();
  shmemx_dev_heap_close();
  shmemx_dev_heap_close();
}

SCENARIO(dev_heap_needs_no_job) {
  open_dev_heap(0);
  use_every_call();
  shmemx_dev_heap_close();

  open_dev_heap(8 * MIB);
  Printed printed;
  size_t count = take_blocks(MIB) + take_blocks(MIB);
  shmemx_dev_heap_close();
  printed.end_with_one_line("raise the limit given to shmemx_dev_heap_open");
  CHECK_EQ(count, 8U);
}

// It is left open at the exit, as the built-in heap would be.
SCENARIO(dev_heap_outlasts_a_job) {
  open_dev_heap(0);
  CHECK_EQ(take_blocks(MIB), THREADS);
  harness_start();
  {
    Bench bench(SHMEMX_MEM_DEVICE);
    bench.create_growing();
    CHECK_EQ(bytes_in(bench.run(wanted(4, MIB))), 4 * MIB);
    CHECK_EQ(take_blocks(MIB), THREADS);
  }
  shmem_finalize();
  CHECK_EQ(take_blocks(MIB), THREADS);
}

SCENARIO(dev_heap_is_closed) {
  open_dev_heap(0);
  shmemx_dev_heap_close();
  take_blocks(16);
}

SCENARIO(dev_heap_is_not_open_in_a_job) {
  harness_start();
  Heap heap;
  take_blocks(16);
}

#endif
