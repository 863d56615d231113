// Dispatch and combine for a mixture of experts, with one expert on each PE. The router sends each
// token to two experts, and favours some of them, so nobody knows beforehand how much arrives
// where. One kernel counts the tokens, allocates buffers of just that size, and makes both
// exchanges without returning to the host. Where PEs share a GPU, start MPS first.
#include <shmemx_device.h>

#include <vector>

#include "gpu_runtime.h"

constexpr int WIDTH = 64;  // floats in a token
constexpr int CHOICES = 2;
constexpr int MOST_EXPERTS = 64;
constexpr size_t TOKEN_BYTES = WIDTH * sizeof(float);

__host__ __device__ int tokens_of(int pe) { return 100 + 57 * pe; }
__host__ __device__ float input(int pe, int token, int i) {
  return static_cast<float>((pe + token * 7 + i) % 31 - 15);
}
__host__ __device__ float weight(int choice) { return choice ? 0.25F : 0.75F; }

__host__ __device__ int route(int pe, int token, int choice, int experts) {
  unsigned hash = (pe * 1000U + token) * 2654435761U;
  unsigned a = (hash >> 8) % experts;
  unsigned b = (hash >> 20) % experts;
  return static_cast<int>(((a < b ? a : b) + choice) % experts);
}

__host__ __device__ float expert(int pe, float x) {
  return x > 0 ? x * static_cast<float>(pe + 2) : x / 2;
}

// Symmetric. Sizes are in bytes, by the other PE.
struct Counts {
  size_t sent[MOST_EXPERTS], arrived[MOST_EXPERTS], returned[MOST_EXPERTS];
  size_t needed;
};

__global__ void layer(shmemx_slab_t slab, Counts *counts, float *output) {
  __shared__ unsigned next[MOST_EXPERTS];
  const int me = shmemx_dev_my_pe();
  const int experts = shmemx_dev_n_pes();
  const int copies = tokens_of(me) * CHOICES;
  const int first = static_cast<int>(threadIdx.x);
  const int step = static_cast<int>(blockDim.x);

  // Count the tokens for each expert, and learn how many will come here.
  if (first < experts) next[first] = 0;
  __syncthreads();
  for (int copy = first; copy < copies; copy += step)
    atomicAdd(&next[route(me, copy / CHOICES, copy % CHOICES, experts)], 1);
  __syncthreads();
  if (first < experts) counts->sent[first] = next[first] * TOKEN_BYTES;
  shmemx_dev_size_alltoall_block(SHMEM_TEAM_WORLD, counts->arrived, counts->sent, 1);
  size_t arriving = 0;
  for (int pe = 0; pe < experts; pe++) arriving += counts->arrived[pe];
  if (first == 0) {
    for (int pe = 0, start = 0; pe < experts;
         start += static_cast<int>(counts->sent[pe++] / TOKEN_BYTES))
      next[pe] = start;
    counts->needed = arriving > copies * TOKEN_BYTES ? arriving : copies * TOKEN_BYTES;
  }

  // Two symmetric buffers, as large as any PE needs, and a private list of each copy's row.
  shmemx_dev_size_max_reduce_block(SHMEM_TEAM_WORLD, &counts->needed, &counts->needed, 1);
  const size_t capacity = counts->needed;
  auto *outbox = static_cast<float *>(shmemx_slab_team_malloc_block(slab, 2 * capacity));
  auto *rows = static_cast<unsigned *>(shmemx_slab_malloc_block(slab, copies * sizeof(unsigned)));
  assert(outbox && rows);
  float *inbox = outbox + capacity / sizeof(float);

  // Dispatch: sort the tokens by expert, and send them.
  for (int copy = first; copy < copies; copy += step) {
    rows[copy] = atomicAdd(&next[route(me, copy / CHOICES, copy % CHOICES, experts)], 1);
    for (int i = 0; i < WIDTH; i++) outbox[rows[copy] * WIDTH + i] = input(me, copy / CHOICES, i);
  }
  shmemx_dev_alltoallvmem_block(SHMEM_TEAM_WORLD, inbox, capacity, counts->arrived, outbox,
                                counts->sent);

  for (size_t i = threadIdx.x; i < arriving / sizeof(float); i += blockDim.x)
    inbox[i] = expert(me, inbox[i]);

  // Combine: each result goes back to the row that its token left from.
  shmemx_dev_alltoallvmem_block(SHMEM_TEAM_WORLD, outbox, capacity, counts->returned, inbox,
                                counts->arrived);
  for (int at = first; at < tokens_of(me) * WIDTH; at += step) {
    output[at] = 0;
    for (int choice = 0; choice < CHOICES; choice++)
      output[at] +=
          weight(choice) * outbox[rows[at / WIDTH * CHOICES + choice] * WIDTH + at % WIDTH];
  }
  shmemx_slab_free_block(slab, rows);
  shmemx_slab_team_free_block(slab, outbox);
}

// The same layer with no communication. All its numbers are exact in a float.
static std::vector<float> layer_on_cpu(int pe, int experts) {
  std::vector<float> output(tokens_of(pe) * WIDTH);
  for (int at = 0; at < tokens_of(pe) * WIDTH; at++)
    for (int choice = 0; choice < CHOICES; choice++)
      output[at] += weight(choice) * expert(route(pe, at / WIDTH, choice, experts),
                                            input(pe, at / WIDTH, at % WIDTH));
  return output;
}

int main() {
  if (!has_gpu()) return report_no_gpu();
  shmemx_heap_t heap;
  shmemx_slab_t slab;
  shmem_init();
  int me = shmem_my_pe();
  int experts = shmem_n_pes();
  if (experts > MOST_EXPERTS ||
      shmemx_heap_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, nullptr, 0, &heap) ||
      shmemx_slab_create(heap, nullptr, 64 << 20, &slab))
    shmem_global_exit(1);
  auto *counts = static_cast<Counts *>(shmemx_heap_malloc(heap, sizeof(Counts)));
  auto *output =
      static_cast<float *>(shmemx_heap_malloc(heap, tokens_of(experts - 1) * TOKEN_BYTES));

  layer<<<1, 256>>>(slab, counts, output);
  GPU_CALL(DeviceSynchronize());

  std::vector<float> result(tokens_of(me) * WIDTH);
  shmem_float_get(result.data(), output, result.size(), me);
  size_t served = 0;
  for (int pe = 0; pe < experts; pe++)
    served += shmem_size_g(&counts->arrived[pe], me) / TOKEN_BYTES;
  bool is_right =
      result == layer_on_cpu(me, experts) && shmemx_slab_stat(slab, SHMEMX_STAT_USED) == 0;
  printf("PE %d has %d tokens, and its expert served %zu: %s\n", me, tokens_of(me), served,
         is_right ? "correct" : "WRONG");
  shmem_finalize();
  return !is_right;
}
