/* The chunks of a stash. All are of one size, so any that comes free serves any later tensor.
 *
 * They come from the slab, and go back to it before a trim. In between, free ones wait on a stack:
 * a slab's call makes many trips to memory, which are slow beside a copy, and a push or pop two.
 *
 * A push or pop first moves the top, which gives it a place, and then waits until the place is
 * empty or full. A pop that finds no chunk moves the top below zero. It then pushes a new chunk, so
 * every place gets as many pushes as pops, and each wait is for a thread that is already running.
 */
#ifndef PYTHON_KERNELS_CHUNKS_H
#define PYTHON_KERNELS_CHUNKS_H

#include <shmemx_device.h>

/* _stash_kernels.py has the same struct. */
struct Stash {
  shmemx_slab_t slab;
  int *top; /* the stack's places follow it; all start as zeros */
  bool *overflowed, *overflowed_on_host;
  uint64_t compute_units;
  bool starts_early; /* the kernels were compiled to wait for the previous one themselves */
};

/* NONE, REFUSED, or a chunk's offset in the slab, in KiB, above those two. */
using Chunk = uint32_t;
enum : Chunk { NONE, REFUSED, FIRST_CHUNK };
constexpr uint32_t KIB = 1024, CHUNK_SIZE = 32 * KIB;

constexpr int MOST_POPS = 1 << 17; /* at one time: more than the keepers that any GPU holds */

/* As many refusals as there are pops may lie on the stack beside the chunks. */
inline uint64_t stack_size(uint64_t limit) {
  return sizeof(int) + (limit / CHUNK_SIZE + uint64_t{2} * MOST_POPS) * sizeof(Chunk);
}

__device__ inline bool is_chunk(Chunk chunk) { return chunk >= FIRST_CHUNK; }

__device__ inline char *address_of(const Stash &stash, Chunk chunk) {
  return static_cast<char *>(shmemx_slab_at(stash.slab, size_t{chunk - FIRST_CHUNK} * KIB));
}

__device__ inline Chunk *place_at(const Stash &stash, int height) {
  return reinterpret_cast<Chunk *>(stash.top + 1) + MOST_POPS + height;
}

__device__ inline Chunk *begin_push(const Stash &stash) {
  return place_at(stash, atomicAdd(stash.top, 1));
}

__device__ inline void end_push(Chunk *place, Chunk chunk) {
  while (atomicCAS(place, NONE, chunk) != NONE) continue;
}

__device__ inline Chunk new_chunk(const Stash &stash) {
  if (void *block = shmemx_slab_align(stash.slab, KIB, CHUNK_SIZE))
    return static_cast<Chunk>(shmemx_slab_offset(stash.slab, block) / KIB) + FIRST_CHUNK;
  *stash.overflowed = *stash.overflowed_on_host = true;
  return REFUSED;
}

/* It may wait for other pops. */
__device__ inline Chunk pop(const Stash &stash) {
  const int height = atomicSub(stash.top, 1) - 1;
  if (height < 0) {
    const Chunk added = new_chunk(stash);
    end_push(begin_push(stash), added);
  }
  Chunk chunk = NONE;
  while (chunk == NONE) chunk = atomicExch(place_at(stash, height), NONE);
  return chunk;
}

#endif
