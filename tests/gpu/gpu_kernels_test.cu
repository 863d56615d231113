// The kernel cases on a GPU.
#include "gpu_launch.h"

constexpr shmemx_mem_t MEMORIES[] = {SHMEMX_MEM_DEVICE, SHMEMX_MEM_PINNED, SHMEMX_MEM_MANAGED};
constexpr unsigned THREADS_PER_BLOCK = 96;

#include "kernel_cases.h"
