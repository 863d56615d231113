/* The library's own kernels. Each takes one of these structs. */
#ifndef DEVICE_KERNELS_H
#define DEVICE_KERNELS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { GPU_SCATTER, GPU_GATHER, GPU_ATOMIC, GPU_KERNELS } gpu_kernel_t;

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

typedef enum {
  ATOMIC_FETCH,
  ATOMIC_SET,
  ATOMIC_SWAP,
  ATOMIC_COMPARE_SWAP,
  ATOMIC_ADD,
  ATOMIC_AND,
  ATOMIC_OR,
  ATOMIC_XOR
} atomic_op_t;

/* An atomic operation on a word of 4 or 8 bytes. */
typedef struct {
  uint64_t value, expected;
  atomic_op_t op;
  uint32_t width;
} atomic_t;

typedef struct {
  atomic_t atomic;
  void *word;
  uint64_t *result;
} gpu_atomic_t;

/* What the runtime knows a kernel by. */
const void *gpu_kernel_entry(gpu_kernel_t kernel);

#ifdef __cplusplus
}
#endif

#endif
