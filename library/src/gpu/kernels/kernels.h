/* The library's own kernels. Each takes one of these structs. */
#ifndef GPU_KERNELS_KERNELS_H
#define GPU_KERNELS_KERNELS_H

#include <slabshmem/abi/job.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { GPU_SCATTER, GPU_GATHER, GPU_ATOMIC, GPU_ON_STREAM, GPU_KERNELS } gpu_kernel_t;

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

typedef struct {
  atomic_t atomic;
  void *word;
  uint64_t *result;
} gpu_atomic_t;

/* One block makes a call on the host's behalf. */
typedef enum {
  STREAM_PUT,
  STREAM_GET,
  STREAM_SIGNAL,
  STREAM_WAIT,
  STREAM_QUIET,
  STREAM_BARRIER
} stream_kind_t;
typedef struct {
  stream_kind_t kind;
  void *remote, *buffer;
  size_t size;
  int pe;
  atomic_t atomic; /* of a signal; a wait has its value and width here */
  int comparison;
  bool is_signed;
  shmem_team_t team;
  char routine[SHMEMI_ROUTINE_BYTES];
} gpu_stream_call_t;

/* Gives these kernels their copy of the job. */
bool gpu_fill_job(const shmemi_job_t *job, void *stream);

/* What the runtime knows a kernel by. */
const void *gpu_kernel_entry(gpu_kernel_t kernel);

#ifdef __cplusplus
}
#endif

#endif
