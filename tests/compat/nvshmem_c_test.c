/* NVSHMEM's host calls from C, on the stand-in GPU. */
#include <nvshmem.h>
#include <nvshmemx.h>

#include "fake_gpu.h"
#include "harness.h"

static void start(void) {
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  CHECK_EQ(nvshmemx_init_attr(0, &attributes), 0);
  me = nvshmem_my_pe();
  npes = nvshmem_n_pes();
}

static void check_team_across_nodes(int *words) {
  const nvshmem_team_t team = NVSHMEMX_TEAM_SAME_MYPE_NODE;
  int on_node = nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE);
  int members = 0;
  int sum = 0;
  nvshmem_int_p(&words[0], on_node, me);
  nvshmem_int_p(&words[1], me, me);
  nvshmem_barrier_all();
  for (int pe = 0; pe < npes; pe++) {
    bool is_member = nvshmem_int_g(&words[0], pe) == on_node;
    CHECK_EQ(nvshmem_team_translate_pe(NVSHMEM_TEAM_WORLD, pe, team), is_member ? members : -1);
    members += is_member;
    sum += is_member ? pe : 0;
  }
  CHECK_EQ(nvshmem_team_n_pes(team), members);
  CHECK_EQ(nvshmem_int_sum_reduce(team, &words[2], &words[1], 1), 0);
  CHECK_EQ(nvshmem_int_g(&words[2], me), sum);
}

SCENARIO(calls_and_teams) {
  for (int job = 0; job < 2; job++) {
    start();
    int *words = nvshmem_calloc(4, sizeof(int));
    nvshmem_team_t reversed;
    CHECK_EQ(nvshmem_team_split_strided(NVSHMEM_TEAM_WORLD, npes - 1, -1, npes, NULL, 0, &reversed),
             0);
    CHECK_GT(reversed, NVSHMEMX_TEAM_SAME_MYPE_NODE);
    CHECK_EQ(nvshmem_team_my_pe(reversed), npes - 1 - me);
    nvshmem_team_destroy(reversed);
    nvshmem_int_atomic_add(&words[3], me + 1, 0);
    check_team_across_nodes(words);
    CHECK_EQ(nvshmem_int_g(&words[3], 0), npes * (npes + 1) / 2);
    nvshmem_free(words);
    nvshmem_finalize();
  }
}

SCENARIO(modules_and_libraries) {
  shmemi_job_t job = {0};
  int layout = SHMEMI_JOB_LAYOUT;
  fake_gpu_module_t module = {&job, &layout};
  void *library = &module;
  start();
  CHECK_EQ(nvshmemx_cumodule_init(&module), 0);
  nvshmem_free(nvshmem_malloc(1));
  CHECK_EQ(job.npes, npes);
  CHECK_EQ(nvshmemx_cumodule_finalize(&module), 0);
  CHECK_EQ(job.npes, 0);
  CHECK_EQ(nvshmemx_culibrary_init(&library), 0);
  CHECK_EQ(job.npes, npes);
  CHECK_EQ(nvshmemx_culibrary_finalize(&library), 0);
  CHECK_EQ(job.npes, 0);
  nvshmem_finalize();
}
