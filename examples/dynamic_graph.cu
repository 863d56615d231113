// A graph whose adjacency lists grow and shrink inside kernels. In each round every vertex links
// to some of its neighbours' neighbours and drops some edges. The CPU does the same to check it.
#include <shmemx_device.h>

#include <vector>

#include "gpu_runtime.h"

constexpr unsigned VERTICES = 1 << 17;
constexpr unsigned ROUNDS = 12;
constexpr unsigned THREADS = 128;

__host__ __device__ unsigned dice(unsigned a, unsigned b, unsigned c) {
  unsigned value = (a * 0x9e3779b1U ^ b) * 0x85ebca6bU + c;
  return (value ^ value >> 15) * 0x2c1b3c6dU >> 8;
}

// A few hubs gain many edges. In every fourth round most edges go.
__host__ __device__ unsigned gains(unsigned vertex, unsigned round) {
  return dice(vertex, round, 0) % (vertex % 512 ? 12 : 2000);
}

__host__ __device__ bool survives(unsigned vertex, unsigned other, unsigned round) {
  return dice(vertex, other, round) % 10 >= (round % 4 == 3 ? 9 : 1);
}

// `last` holds each vertex's newest neighbour of the round before.
__host__ __device__ unsigned new_neighbour(const unsigned *last, unsigned vertex, unsigned index) {
  return (last[last[vertex]] + dice(vertex, index, 1)) % VERTICES;
}

struct List {
  unsigned *edges;
  unsigned count, capacity;
};

__device__ void resize(shmemx_slab_t slab, List &list, unsigned capacity) {
  list.edges =
      static_cast<unsigned *>(shmemx_slab_realloc(slab, list.edges, capacity * sizeof(unsigned)));
  list.capacity = capacity;
  assert(list.edges || !capacity);
}

__global__ void evolve(shmemx_slab_t slab, List *lists, const unsigned *last, unsigned *next,
                       unsigned round) {
  unsigned vertex = blockIdx.x * blockDim.x + threadIdx.x;
  List list = lists[vertex];
  for (unsigned i = 0; i < gains(vertex, round); i++) {
    if (list.count == list.capacity) resize(slab, list, 2 * list.count + 4);
    list.edges[list.count++] = new_neighbour(last, vertex, i);
  }
  unsigned kept = 0;
  for (unsigned i = 0; i < list.count; i++)
    if (survives(vertex, list.edges[i], round)) list.edges[kept++] = list.edges[i];
  list.count = kept;
  if (kept < list.capacity / 4 || !kept) resize(slab, list, kept);
  next[vertex] = kept ? list.edges[kept - 1] : vertex;
  lists[vertex] = list;
}

std::vector<std::vector<unsigned>> evolve_on_cpu() {
  std::vector<std::vector<unsigned>> lists(VERTICES);
  std::vector<unsigned> last(VERTICES);
  for (unsigned round = 0; round < ROUNDS; round++) {
    for (unsigned vertex = 0; vertex < VERTICES; vertex++) {
      std::vector<unsigned> all = std::move(lists[vertex]);
      lists[vertex].clear();
      for (unsigned i = 0; i < gains(vertex, round); i++)
        all.push_back(new_neighbour(last.data(), vertex, i));
      for (unsigned other : all)
        if (survives(vertex, other, round)) lists[vertex].push_back(other);
    }
    for (unsigned vertex = 0; vertex < VERTICES; vertex++)
      last[vertex] = lists[vertex].empty() ? vertex : lists[vertex].back();
  }
  return lists;
}

int main() {
  if (!has_gpu()) return report_no_gpu();
  shmemx_heap_t heap;
  shmemx_slab_t slab;
  shmemx_queue_t queue;
  shmem_init();
  if (shmemx_heap_create(SHMEMX_TEAM_SELF, SHMEMX_MEM_DEVICE, nullptr, 0, &heap) ||
      shmemx_slab_create(heap, nullptr, 64 << 20, &slab) || shmemx_queue_create(nullptr, &queue))
    return 1;
  auto *lists = static_cast<List *>(shmemx_heap_calloc(heap, VERTICES, sizeof(List)));
  auto *last = static_cast<unsigned *>(shmemx_heap_calloc(heap, 2 * VERTICES, sizeof(unsigned)));
  for (unsigned round = 0; round < ROUNDS; round++) {
    evolve<<<VERTICES / THREADS, THREADS>>>(slab, lists, last + round % 2 * VERTICES,
                                            last + (1 - round % 2) * VERTICES, round);
    printf("round %2u: %6zu lists in %5zu KiB\n", round, shmemx_slab_stat(slab, SHMEMX_STAT_BLOCKS),
           shmemx_slab_stat(slab, SHMEMX_STAT_USED) >> 10);
  }

  std::vector<List> heads(VERTICES);
  std::vector<std::vector<unsigned>> found(VERTICES);
  GPU_CALL(Memcpy(heads.data(), lists, VERTICES * sizeof(List), GPU(MemcpyDefault)));
  for (unsigned vertex = 0; vertex < VERTICES; vertex++) {
    found[vertex].resize(heads[vertex].count);
    shmemx_queue_get(queue, found[vertex].data(), heads[vertex].edges,
                     heads[vertex].count * sizeof(unsigned), shmem_my_pe());
  }
  bool is_right = !shmemx_queue_wait(queue) && found == evolve_on_cpu();
  puts(is_right ? "the graph equals the CPU's" : "WRONG");
  shmemx_queue_destroy(queue);
  shmem_finalize();
  return !is_right;
}
