/* The library's kernels: for staged copies, for the host's atomics and collectives on device
 * memory, for calls on streams, and for the records of slabs. */
#include "gpu/kernels/bodies.h"

/* Lets a kernel take its argument's address without copying it. */
#ifdef __CUDACC__
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

namespace {

constexpr uint32_t UNIT = 16; /* bytes that a thread moves at a time */
constexpr uint32_t WHOLE_UNIT = (1U << UNIT) - 1;

/* The bytes of the unit at an address that a piece covers, as a bit for each. */
__device__ uint32_t covered(uintptr_t unit, uintptr_t start, uint32_t size) {
  if (start >= unit + UNIT || start + size <= unit) return 0;
  uint32_t first = start > unit ? static_cast<uint32_t>(start - unit) : 0;
  auto last = static_cast<uint32_t>(shmemi_min(start + size - unit, UNIT));
  return (1U << last) - (1U << first);
}

__device__ void move_unit(char *dest, const char *source, uint32_t bytes) {
  if (bytes == WHOLE_UNIT) {
    *reinterpret_cast<uint4 *>(dest) = *reinterpret_cast<const uint4 *>(source);
    return;
  }
  for (uint32_t i = 0; i < UNIT; i++)
    if (bytes >> i & 1) dest[i] = source[i];
}

/* The threads that move one piece: a warp, or half a wavefront. */
struct Group {
  uint32_t piece = (blockIdx.x * blockDim.x + threadIdx.x) / GPU_PIECE_THREADS;
  uint32_t thread = threadIdx.x % GPU_PIECE_THREADS;
  uint32_t shift = shmemi_lane() - thread;

  __device__ uint32_t ballot(bool vote) const {
    return static_cast<uint32_t>(shmemi_ballot(shmemi_lanes_t{0xffffffffU} << shift, vote) >>
                                 shift);
  }
};

__device__ bool overlap(gpu_piece_t a, gpu_piece_t b) {
  return a.address < b.address + b.size && b.address < a.address + a.size;
}

/* Takes from a thread's bytes those that later pieces write. */
__device__ uint32_t still_wanted(const gpu_batch_t &batch, Group group, gpu_piece_t piece,
                                 uintptr_t unit, uint32_t bytes) {
  for (uint32_t first = group.piece + 1; first < batch.count && group.ballot(bytes != 0);
       first += GPU_PIECE_THREADS) {
    uint32_t index = first + group.thread;
    uint32_t hits = group.ballot(index < batch.count && overlap(piece, batch.pieces[index]));
    for (; hits; hits &= hits - 1) {
      gpu_piece_t later = batch.pieces[first + shmemi_lowest_bit(hits)];
      bytes &= ~covered(unit, reinterpret_cast<uintptr_t>(later.address), later.size);
    }
  }
  return bytes;
}

/* A piece lies in the payload at the same distance from a multiple of 16 as its address does.
 * Overlaps are found here, where comparing all pairs costs less than a hash would on the host. */
template <bool SCATTER>
__global__ void move_pieces(gpu_batch_t batch) {
  Group group;
  if (group.piece >= batch.count) return;
  gpu_piece_t piece = batch.pieces[group.piece];

  bool overwritten = false;
  if (SCATTER) {
#pragma unroll 8
    for (uint32_t i = group.piece + 1 + group.thread; i < batch.count; i += GPU_PIECE_THREADS)
      overwritten |= overlap(piece, batch.pieces[i]);
    overwritten = group.ballot(overwritten) != 0;
  }

  auto start = reinterpret_cast<uintptr_t>(piece.address);
  uint32_t skew = start % UNIT;
  for (uint32_t done = 0; done < skew + piece.size; done += GPU_PIECE_THREADS * UNIT) {
    uint32_t at = done + group.thread * UNIT;
    char *placed = piece.address - skew + at;
    char *packed = batch.payload + piece.offset - skew + at;
    uint32_t bytes = covered(start - skew + at, start, piece.size);
    if (overwritten) bytes = still_wanted(batch, group, piece, start - skew + at, bytes);
    if (bytes) move_unit(SCATTER ? placed : packed, SCATTER ? packed : placed, bytes);
  }
}

__global__ void apply_atomic(gpu_atomic_t request) { run_atomic(request); }

__global__ void call_on_stream(const IN_PLACE gpu_stream_call_t args) { run_stream_call(args); }

/* A block takes half of a compute unit's registers at most, which leaves room for others. */
template <gpu_kernel_t KERNEL>
__global__ __launch_bounds__(CHANNEL_MOST_THREADS,
                             2) void collective_on_stream(const IN_PLACE gpu_collective_t launch) {
#ifdef SHMEMI_IN_KERNEL
  __shared__ Shared shared;
  run_collective<KERNEL>(launch, {blockIdx.x, gridDim.x}, shared);
#else
  (void)launch;
#endif
}

__global__ __launch_bounds__(GPU_WORK_THREADS) void work_for_host(
    const IN_PLACE gpu_offload_t offload) {
  run_offload(offload, {blockIdx.x, gridDim.x});
}

__global__ __launch_bounds__(GPU_WORK_THREADS) void keep_up_slab(shmemi_upkeep_t task) {
  shmemi_upkeep(task, Grid{blockIdx.x, gridDim.x}.workers());
}

}  // namespace

bool gpu_fill_own(shmemi_constant_t which, const void *value, void *stream) {
  return shmemi_fill(which, value, stream);
}

const void *gpu_kernel_entry(gpu_kernel_t kernel) {
  switch (kernel) {
    case GPU_SCATTER: return reinterpret_cast<const void *>(move_pieces<true>);
    case GPU_GATHER: return reinterpret_cast<const void *>(move_pieces<false>);
    case GPU_ATOMIC: return reinterpret_cast<const void *>(apply_atomic);
    case GPU_OFFLOAD: return reinterpret_cast<const void *>(work_for_host);
    case GPU_SLAB_UPKEEP: return reinterpret_cast<const void *>(keep_up_slab);
    case GPU_SMALL_COLLECTIVE:
      return reinterpret_cast<const void *>(collective_on_stream<GPU_SMALL_COLLECTIVE>);
    case GPU_DIRECT_COLLECTIVE:
      return reinterpret_cast<const void *>(collective_on_stream<GPU_DIRECT_COLLECTIVE>);
    case GPU_STAGED_COLLECTIVE:
      return reinterpret_cast<const void *>(collective_on_stream<GPU_STAGED_COLLECTIVE>);
    default: return reinterpret_cast<const void *>(call_on_stream);
  }
}
