// One kernel for each kind of call. registers.sh compiles them, and checks that a kernel named
// atN_* needs N registers at most. 64 is the most that still launches with 1,024 threads.
#include <shmemx_device.h>

struct Arguments {
  shmemx_slab_t slab;
  shmem_team_t team;
  void *dest, *source;
  void **blocks;
  size_t *sizes;
  uint64_t *signal;
  size_t count;
  int pe, operation;
};

// clang-format off
#define KERNEL(limit, name, T, ...) \
  extern "C" __global__ void at##limit##_##name(Arguments a) { \
    [[maybe_unused]] T *dest = static_cast<T *>(a.dest); \
    [[maybe_unused]] T *source = static_cast<T *>(a.source); \
    __VA_ARGS__; \
  }
#define CALL(limit, T, name, ...) KERNEL(limit, name, T, shmemx_dev_##name(__VA_ARGS__))
#define VALUE(limit, T, name, ...) KERNEL(limit, name, T, a.sizes[threadIdx.x] = (size_t)shmemx_dev_##name(__VA_ARGS__))
#define SCOPED(FORM, limit, T, name, ...) \
  FORM(limit, T, name, __VA_ARGS__) FORM(limit, T, name##_warp, __VA_ARGS__) FORM(limit, T, name##_block, __VA_ARGS__)
#define SLAB(limit, name, ...) KERNEL(limit, slab_##name, char, a.blocks[threadIdx.x] = shmemx_slab_##name(a.slab, __VA_ARGS__))
#define FREE(name) KERNEL(64, slab_##name, char, shmemx_slab_##name(a.slab, a.blocks[a.count]))
#define POOL(name, ...) \
  KERNEL(64, pool_##name, char, extern __shared__ char shared[]; \
         shmemx_pool_t pool = shmemx_pool_init_block(shared, a.count, &a.slab); __VA_ARGS__)

#if PART == 1
CALL(32, float, float_p, dest + threadIdx.x, 1, a.pe)
CALL(32, char, char_p, dest + threadIdx.x, 1, a.pe)
VALUE(32, long, long_g, source + threadIdx.x, a.pe)
CALL(32, int, int_atomic_add, dest + threadIdx.x, 1, a.pe)
CALL(32, double, double_atomic_set, dest + threadIdx.x, 1, a.pe)
CALL(32, unsigned, uint_atomic_xor, dest + threadIdx.x, 1, a.pe)
VALUE(32, long, long_atomic_fetch_add, dest + threadIdx.x, 1, a.pe)
SCOPED(VALUE, 32, long, long_atomic_compare_swap, dest, a.count, a.pe, a.pe)
CALL(32, char, signal_add, a.signal, 1, a.pe)
SCOPED(CALL, 32, char, putmem, dest, source, a.count, a.pe)
// A stencil that sends its first and last rows, and has work of its own before and after.
KERNEL(32, halo, float,
       int row = blockIdx.y, width = a.operation, start = row * width + blockIdx.x * blockDim.x;
       int at = start + threadIdx.x, count = min(blockDim.x, width - blockIdx.x * blockDim.x);
       float change = dest[at] = source[at - 1] + source[at + 1] + source[at - width] + source[at + width];
       if (row == 0) shmemx_dev_float_put_nbi_block(dest + start + a.count, dest + start, count, a.pe - 1);
       if (row == gridDim.y - 1) shmemx_dev_float_put_nbi_block(dest + start - a.count, dest + start, count, a.pe + 1);
       atomicAdd(source, change))
SCOPED(CALL, 64, char, getmem, dest, source, a.count, a.pe)
SCOPED(CALL, 64, char, putmem_signal, dest, source, a.count, a.signal, 1, a.operation, a.pe)
CALL(64, long, long_iput_block, dest, source, a.pe, a.operation, a.count, a.pe)
CALL(64, long, long_iget_block, dest, source, a.pe, a.operation, a.count, a.pe)
CALL(64, long, long_wait_until_all_vector_block, dest, a.count, nullptr, a.operation, source)
VALUE(64, long, long_wait_until_any, dest, a.count, nullptr, a.operation, 1)
VALUE(64, long, long_wait_until_some, dest, a.count, a.sizes, nullptr, a.operation, 1)
VALUE(64, char, signal_wait_until_block, a.signal, a.operation, 1)
VALUE(64, char, team_ptr, a.team, dest, a.pe)
CALL(64, char, fence_block, )
CALL(64, char, quiet_block, )
SCOPED(CALL, 64, char, barrier_all, )
SCOPED(CALL, 64, char, team_barrier, a.team)

#elif PART == 2
SCOPED(CALL, 64, char, broadcastmem, a.team, dest, source, a.count, a.pe)
SCOPED(CALL, 64, int, int_fcollect, a.team, dest, source, a.count)
SCOPED(CALL, 64, int, int_alltoall, a.team, dest, source, a.count)
SCOPED(VALUE, 64, char, alltoallvmem, a.team, dest, a.count, a.sizes, source, a.sizes + a.pe)

#elif PART == 3
SCOPED(CALL, 64, double, double_sum_reduce, a.team, dest, source, a.count)
SCOPED(CALL, 64, float, float_sum_reduce_scatter, a.team, dest, source, a.count)
CALL(64, float, float_sum_reduce_block, SHMEM_TEAM_WORLD, dest, source, a.count)
CALL(64, long, long_prod_reduce_block, a.team, dest, source, a.count)
CALL(64, int8_t, int8_min_reduce_block, a.team, dest, source, a.count)
CALL(64, short, short_prod_reduce_block, a.team, dest, source, a.count)
CALL(64, unsigned, uint_xor_reduce_block, a.team, dest, source, a.count)
CALL(64, shmemx_half_t, half_sum_reduce_block, a.team, dest, source, a.count)
CALL(64, shmemx_bfloat16_t, bfloat16_sum_reduce_block, a.team, dest, source, a.count)
CALL(64, shmemx_bfloat16_t, bfloat16_max_reduce_scatter_block, a.team, dest, source, a.count)

#elif PART == 4
SLAB(32, malloc_block, a.count)
SLAB(64, malloc, a.count)
SLAB(64, malloc_warp, a.count)
SLAB(64, calloc, a.count, a.pe)
SLAB(64, align, a.pe, a.count)
SLAB(64, realloc, a.blocks[threadIdx.x], a.count)
SLAB(64, calloc_block, a.count, a.pe)
SLAB(64, realloc_block, a.blocks[a.pe], a.count)
FREE(free)
FREE(free_warp)
FREE(free_block)
KERNEL(64, slab_team_calls, char, shmemx_slab_team_free_block(a.slab, shmemx_slab_team_malloc_block(a.slab, a.count)))
POOL(malloc, a.blocks[threadIdx.x] = shmemx_pool_malloc(pool, a.count))
POOL(calloc, a.blocks[threadIdx.x] = shmemx_pool_calloc(pool, a.count, a.pe))
POOL(realloc, a.blocks[threadIdx.x] = shmemx_pool_realloc(pool, a.blocks[threadIdx.x], a.count))
POOL(free, shmemx_pool_free(pool, a.blocks[threadIdx.x]))

#elif PART == 5
VALUE(32, char, malloc_block, a.count)
VALUE(64, char, malloc, a.count)
VALUE(64, char, calloc, a.count, a.pe)
VALUE(64, char, calloc_block, a.count, a.pe)
VALUE(64, char, realloc, a.blocks[threadIdx.x], a.count)
VALUE(64, char, realloc_block, a.blocks[a.pe], a.count)
CALL(64, char, free, a.blocks[threadIdx.x])
CALL(64, char, free_block, a.blocks[a.pe])
#endif
// clang-format on
