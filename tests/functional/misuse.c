/* Programs that do wrong, or meet a limit. jobs_test.cpp runs them, and reads the message. */
#include <shmemx_device.h>

#include "harness.h"

static long word;
static const long constant = 1;

#define MISUSE(name, ...) \
  SCENARIO(name) {        \
    harness_start();      \
    __VA_ARGS__;          \
    shmem_finalize();     \
  }

/* clang-format off */
SCENARIO(no_init) { shmem_malloc(8); }
MISUSE(bad_pe, if (me == 1) shmem_long_p(&word, 1, npes))
MISUSE(negative_pe, if (me == 1) shmem_long_atomic_inc(&word, -1))
MISUSE(stack_address, long local = 0; if (me == 1) shmem_long_put(&local, &word, 1, 0))
MISUSE(put_to_constant, if (me == 1) shmem_long_p((long *)&constant, 2, 0))
MISUSE(overlong_get, if (me == 1) shmem_long_get(&word, &word, SIZE_MAX / 4, 0))
MISUSE(double_free, void *block = shmem_malloc(8); shmem_free(block); shmem_free(block))
MISUSE(foreign_free, shmem_free(&word))
MISUSE(inner_free, shmem_free((char *)shmem_malloc(64) + 16))
MISUSE(different_frees, void *blocks[] = {shmem_malloc(8), shmem_malloc(8)}; shmem_free(blocks[me % 2]))
MISUSE(different_calls, if (me) shmem_malloc(8); else shmem_barrier_all())
MISUSE(different_roots, shmem_long_broadcast(SHMEM_TEAM_WORLD, &word, &word, 1, me))
MISUSE(different_sizes, shmem_malloc(me ? 2000 : 1000))
MISUSE(different_skipped_sizes, shmem_malloc_with_hints(me ? 2000 : 1000, SHMEMX_MALLOC_NO_BARRIER); shmem_barrier_all())
MISUSE(early_exit, if (me) exit(0); shmem_barrier_all())
MISUSE(early_exit_from_team, if (me) exit(0); shmem_team_sync(SHMEM_TEAM_SHARED))
MISUSE(destroyed_team, shmem_team_t team; shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team);
       shmem_team_destroy(team); shmem_team_sync(team))
MISUSE(unheld_lock, if (me == 1) shmem_clear_lock(&word))
MISUSE(foreign_slab_free, shmemx_slab_t slab; shmemx_slab_create(SHMEMX_HEAP_DEFAULT, NULL, MIB, &slab);
       shmemx_slab_free(slab, &word))
MISUSE(exhaustion, CHECK(!shmem_malloc(2 * MIB) && !shmem_malloc(3 * MIB) && shmem_malloc(MIB)))
MISUSE(lock_limit, CHECK(!shmem_malloc(MIB) && shmem_malloc(4 * KIB) && process_figure("VmLck") == 4 * KIB))
MISUSE(no_gpu, shmemx_heap_t heap;
       CHECK(shmemx_heap_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, NULL, 0, &heap) == SHMEMX_ERR_NO_GPU);
       CHECK(shmemx_heap_create(SHMEMX_TEAM_SELF, SHMEMX_MEM_MANAGED, NULL, MIB, &heap) == SHMEMX_ERR_NO_GPU))
/* clang-format on */
