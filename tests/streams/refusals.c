/* Collectives on a stream that must end the job. Only the last PE is ever the odd one. */
#include "harness.h"
#include "make_heap.h"

enum { COUNT = 4096, ROOM = 16 * COUNT };
#define WORLD SHMEM_TEAM_WORLD

static int *a, *b;
static size_t *sizes, *received;
static int odd;

static void start(void) {
  harness_start();
  odd = me == npes - 1;
  shmemx_heap_t heap = make_heap(WORLD, SHMEMX_MEM_DEVICE, 8 * MIB);
  a = shmemx_heap_calloc(heap, ROOM, sizeof *a);
  b = shmemx_heap_calloc(heap, ROOM, sizeof *b);
  sizes = shmemx_heap_calloc(heap, 2 * (size_t)npes, sizeof *sizes);
  received = sizes + npes;
  for (int pe = 0; pe < npes; pe++) shmem_size_p(&sizes[pe], COUNT + (size_t)me, me);
  shmem_barrier_all();
}

#define REFUSED(name, ...)                                                        \
  SCENARIO(name) {                                                                \
    start();                                                                      \
    __VA_ARGS__;                                                                  \
    shmemx_signal_set_on_stream((uint64_t *)(void *)(b + ROOM - 2), 1, me, NULL); \
    shmem_signal_wait_until((uint64_t *)(void *)(b + ROOM - 2), SHMEM_CMP_EQ, 1); \
    shmem_finalize();                                                             \
  }
#define CALL(name, ...) shmemx_##name##_on_stream(WORLD, __VA_ARGS__, NULL)
#define MIXED_SUM(count) \
  odd ? CALL(float_sum_reduce, (float *)a, (float *)b, count) : CALL(int_sum_reduce, a, b, count)

/* clang-format off */
REFUSED(small_types, MIXED_SUM(1))
REFUSED(large_types, MIXED_SUM(ROOM / 2))
REFUSED(small_roots, CALL(int_broadcast, a, b, 1, odd))
REFUSED(other_call, odd ? CALL(int_fcollect, a, b, COUNT) : CALL(int_alltoall, a, b, COUNT))
REFUSED(small_and_large, CALL(int_sum_reduce, a, b, odd ? 1 : ROOM / 2))
REFUSED(barrier_and_sum, odd ? shmemx_team_sync_on_stream(WORLD, NULL) : CALL(int_sum_reduce, a, b, 1))
REFUSED(odd_address, CALL(int_sum_reduce, a, (int *)(void *)((char *)b + 2), 1))

REFUSED(shifted_sum, CALL(int_sum_reduce, a + 1, a, COUNT))
REFUSED(shifted_broadcast, CALL(int_broadcast, a, a + 1, COUNT, 1))
REFUSED(gather_from_the_front, CALL(int_fcollect, a, a, COUNT))
REFUSED(collect_from_the_front, CALL(int_collect, a, a, COUNT))
REFUSED(shifted_alltoall, CALL(int_alltoall, a + COUNT, a, COUNT))
REFUSED(shifted_elements, CALL(int_alltoalls, a + 1, a, 2, 3, 9))
REFUSED(shifted_alltoallv, CALL(alltoallvmem, a + 1, ROOM, received, a, sizes))
REFUSED(sizes_as_received, CALL(alltoallvmem, a, ROOM, sizes, b, sizes))

#ifdef HAS_FAKE_GPU
#include "../gpu/fake_gpu.h"

/* The stand-in runs a captured call at once, as a graph on a stream of its own would be. */
static void sum(bool is_captured, void *stream) {
  fake_gpu_is_capturing = is_captured;
  shmemx_int_sum_reduce_on_stream(WORLD, a, b, 1, stream);
  fake_gpu_is_capturing = false;
}

REFUSED(graphs_in_another_order, sum(true, NULL); sum(!odd, NULL); sum(odd, NULL))
REFUSED(graph_beside_a_call, if (odd) sum(true, &odd), sum(false, NULL); else shmem_sync_all())
#endif
