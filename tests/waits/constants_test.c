/* A module's constants are written once for a job, on the stand-in GPU. */
#include <slabshmem/abi/job.h>

#include "../gpu/fake_gpu.h"
#include "make_heap.h"

static shmemi_job_t job;
static shmemi_team_t world;
static int writes[SHMEMI_CONSTANTS];

static bool keep(shmemi_constant_t which, const void *value, void *stream) {
  (void)stream;
  if (which == SHMEMI_CONSTANT_JOB) job = *(const shmemi_job_t *)value;
  if (which == SHMEMI_CONSTANT_WORLD) world = *(const shmemi_team_t *)value;
  writes[which]++;
  return true;
}

static shmemi_listener_t listener = {SHMEMI_JOB_LAYOUT, keep};

static size_t size_in_table(const void *base) {
  size_t size = 0;
  fake_kernel_enter();
  for (const shmemi_reach_t *entry = job.heaps; entry->base; entry++)
    if (entry->base == base) size += entry->size;
  fake_kernel_leave();
  return size;
}

static shmemi_team_t team_in_table(shmem_team_t handle) {
  fake_kernel_enter();
  shmemi_team_t team = job.teams[(uintptr_t)handle - 1];
  fake_kernel_leave();
  return team;
}

/* A device heap of any size must lie in the shortcut, where the host's puts arrive too. */
static void use_shortcut(size_t size) {
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, size);
  long *word = shmemx_heap_malloc(heap, sizeof *word);
  size_t offset = (size_t)((char *)word - job.shortcut.base);
  CHECK(offset < job.shortcut.size);
  CHECK_EQ(size_in_table(shmemx_heap_base(heap)), size);
  shmem_long_p(word, (long)size + right, right);
  shmem_barrier_all();
  fake_kernel_enter();
  for (int pe = job.node.start, i = 0; pe < npes; pe++, i++) {
    CHECK_EQ(job.shortcut.peers[i] != NULL, is_near(pe));
    if (is_near(pe)) CHECK_EQ(*(long *)(void *)(job.shortcut.peers[i] + offset), (long)size + pe);
  }
  fake_kernel_leave();
  void *base = shmemx_heap_base(heap);
  shmemx_heap_destroy(heap);
  CHECK_EQ(size_in_table(base), 0);
}

static void let_all_come_and_go(void) {
  shmem_team_t team;
  shmemx_slab_t slab;
  shmemx_heap_t pinned = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_PINNED, 4 * MIB);
  const uint64_t *flags = team_in_table(SHMEM_TEAM_WORLD).words;
  CHECK(flags && flags == world.words);
  CHECK_EQ(shmemx_slab_create_growing(pinned, NULL, 0, MIB, &slab), 0);
  CHECK(size_in_table(slab.base));
  CHECK_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team), 0);
  CHECK_EQ(team_in_table(team).members.size, npes);
  shmem_team_destroy(team);
  CHECK_EQ(team_in_table(team).members.size, 0);
  shmemx_heap_destroy(pinned);
  CHECK_EQ(shmemx_dev_heap_open(16 * MIB), 0);
  shmemx_dev_heap_close();
  use_shortcut(6 * MIB);
  use_shortcut(1024 * MIB);
  CHECK_EQ(team_in_table(SHMEM_TEAM_WORLD).words, flags);
}

SCENARIO(each_job_writes_once_and_clears_once) {
  shmemi_job_listen(&listener);
  for (int round = 0; round < 2; round++) {
    harness_start();
    shmemx_heap_t first = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 5 * MIB);
    CHECK(world.words);
    /* The first word beyond the heap is left for the host to refuse. */
    CHECK_EQ(job.shortcut.base + job.shortcut.size + 8, (char *)shmemx_heap_base(first) + 5 * MIB);
    shmemx_heap_destroy(first);
    let_all_come_and_go();
    CHECK_EQ(writes[SHMEMI_CONSTANT_JOB], 2 * round + 1);
    CHECK_EQ(writes[SHMEMI_CONSTANT_WORLD], 2 * round + 1);
    shmem_finalize();
    CHECK_EQ(job.npes, 0);
  }
}

SCENARIO(constants_may_come_before_any_heap_and_a_module_after) {
  harness_start();
  shmemx_quiet_on_stream(NULL);
  shmemi_job_listen(&listener);
  CHECK_EQ(job.npes, npes);
  let_all_come_and_go();
  CHECK_EQ(writes[SHMEMI_CONSTANT_JOB], 1);
  CHECK_EQ(writes[SHMEMI_CONSTANT_WORLD], 1);
  shmem_finalize();
}
