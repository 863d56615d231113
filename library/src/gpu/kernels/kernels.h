/* The library's own kernels. Each takes one of these structs. */
#ifndef GPU_KERNELS_KERNELS_H
#define GPU_KERNELS_KERNELS_H

#include "gpu/kernels/collective/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  GPU_SCATTER,
  GPU_GATHER,
  GPU_ATOMIC,
  GPU_OFFLOAD,
  GPU_SLAB_UPKEEP, /* takes a shmemi_upkeep_t */
  GPU_ON_STREAM,
  /* These three take a gpu_collective_t. */
  GPU_SMALL_COLLECTIVE,
  GPU_DIRECT_COLLECTIVE,
  GPU_STAGED_COLLECTIVE,
  GPU_KERNELS
} gpu_kernel_t;

/* Whether it may start before the kernel ahead of it has ended. See grid.h. */
static inline bool gpu_starts_early(gpu_kernel_t kernel) { return kernel >= GPU_ON_STREAM; }

/* One small copy between an address and a place in a packed payload. */
typedef struct {
  char *address;
  uint32_t offset;
  uint32_t size;
} gpu_piece_t;

/* One group of GPU_PIECE_THREADS threads moves each piece. Where the addresses of a scatter
 * overlap, the later piece wins. */
enum { GPU_PIECE_THREADS = 32 };
typedef struct {
  const gpu_piece_t *pieces;
  char *payload;
  uint32_t count;
} gpu_batch_t;

typedef shmemi_atomic_t atomic_t;

/* In pinned memory. The first two are serial numbers. */
typedef struct {
  uint64_t claimed, done, before;
} gpu_atomic_state_t;

typedef struct {
  atomic_t atomic;
  void *word;
  gpu_atomic_state_t *state;
  uint64_t serial;
  bool is_raced; /* it may be launched twice */
} gpu_atomic_t;

/* One block makes a call on the host's behalf. */
typedef enum { STREAM_PUT, STREAM_GET, STREAM_SIGNAL, STREAM_WAIT, STREAM_QUIET } stream_kind_t;
typedef struct {
  stream_kind_t kind;
  void *remote, *buffer;
  size_t size;
  int pe;
  atomic_t atomic; /* of a signal; a wait has its value and width here */
  int comparison;
  bool is_signed;
  char routine[SHMEMI_ROUTINE_BYTES];
} gpu_stream_call_t;

/* The blocks that share a host collective's work. */
enum { GPU_WORK_THREADS = 256, GPU_BYTES_PER_BLOCK = 16 << 10, GPU_MOST_BLOCKS = 4096 };

static inline unsigned gpu_blocks_for(size_t size, unsigned most) {
  return size ? (unsigned)shmemi_min((size - 1) / GPU_BYTES_PER_BLOCK + 1, most) : 1;
}

typedef struct {
  char *dest;
  const char *source;
  size_t size;
} gpu_copy_t;

/* Each copy is made `repeats` times, moving on by the strides. */
enum { GPU_MOST_COPIES = 16 };
typedef struct {
  uint32_t count;
  ptrdiff_t repeats, dest_stride, source_stride;
  gpu_copy_t list[GPU_MOST_COPIES];
} gpu_copies_t;

/* In pinned memory. A result is twice a kernel's serial number, plus 1 if it does the work. */
typedef struct {
  uint64_t started, withdrawn; /* serial numbers, from the kernel and from the host */
  uint64_t result;             /* once all blocks have finished */
} gpu_offload_signals_t;

/* In device memory. */
typedef struct {
  uint64_t started, finished; /* blocks so far, of the kernels that have several */
  uint64_t result;            /* from the first block to the others */
} gpu_offload_counts_t;

/* Work of a host collective, which the host may withdraw until the kernel starts. */
typedef struct {
  gpu_offload_signals_t *signals;
  gpu_offload_counts_t *counts;
  uint64_t serial, earlier_blocks;
  shmemi_reduction_t share; /* unless there are copies */
  gpu_copies_t copies;
} gpu_offload_t;

/* Gives these kernels their copy of the job. */
bool gpu_fill_own(shmemi_constant_t which, const void *value, void *stream);

/* What the runtime knows a kernel by. */
const void *gpu_kernel_entry(gpu_kernel_t kernel);

#ifdef __cplusplus
}
#endif

#endif
