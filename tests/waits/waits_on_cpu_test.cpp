// The kernels' waits on a CPU thread.
#include <shmemx.h>

constexpr shmemx_mem_t MEMORY = SHMEMX_MEM_HOST;

template <typename Body>
void launch_and_finish(int *words) {
  Body::run(words);
}

#include "kernel_wait_cases.h"
