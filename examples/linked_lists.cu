// shmemx_dev_malloc in the place of the built-in malloc: each thread builds a linked list, and
// another kernel's threads sum and free the lists. It needs no launcher, no shmem_init and no size.
#include <shmemx_device.h>

#include "gpu_runtime.h"

constexpr unsigned BLOCKS = 256, THREADS = 128, LISTS = BLOCKS * THREADS;

struct Node {
  Node *next;
  unsigned value;
};

__device__ Node *lists[LISTS];

__device__ unsigned length_of(unsigned list) { return list % 100; }

__global__ void build() {
  unsigned list = blockIdx.x * THREADS + threadIdx.x;
  for (unsigned value = 1; value <= length_of(list); value++) {
    auto *node = static_cast<Node *>(shmemx_dev_malloc(sizeof(Node)));
    if (!node) return;  // the GPU is full, and the sum will be wrong
    *node = {lists[list], value};
    lists[list] = node;
  }
}

__global__ void sum_and_free(unsigned *right) {
  unsigned list = LISTS - 1 - (blockIdx.x * THREADS + threadIdx.x);  // any thread may free a block
  unsigned sum = 0;
  while (Node *node = lists[list]) {
    sum += node->value;
    lists[list] = node->next;
    shmemx_dev_free(node);
  }
  if (sum == length_of(list) * (length_of(list) + 1) / 2) atomicAdd(right, 1);
}

int main() {
  if (!has_gpu()) return report_no_gpu();
  if (shmemx_dev_heap_open(0)) return 1;
  unsigned *counter;
  unsigned right = 0;
  GPU_CALL(Malloc(&counter, sizeof right));
  GPU_CALL(Memset(counter, 0, sizeof right));
  build<<<BLOCKS, THREADS>>>();
  sum_and_free<<<BLOCKS, THREADS>>>(counter);
  GPU_CALL(Memcpy(&right, counter, sizeof right, GPU(MemcpyDeviceToHost)));
  GPU_CALL(Free(counter));
  shmemx_dev_heap_close();
  printf("%u of %u lists have the right sum\n", right, LISTS);
  return right != LISTS;
}
