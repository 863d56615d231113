/* Registered modules follow the job, on the stand-in GPU. */
#include <slabshmem/abi/job.h>

#include "../gpu/fake_gpu.h"
#include "make_heap.h"

static shmemi_job_t job;
static int layout = SHMEMI_JOB_LAYOUT;
static fake_gpu_module_t module = {&job, &layout};

CASE(a_module_knows_the_heaps_until_it_is_unregistered) {
  CHECK_EQ(shmemx_module_register(&module), 0);
  CHECK_EQ(shmemx_module_register(&module), 0);
  CHECK_EQ(job.pe, me);
  CHECK_EQ(job.npes, npes);
  shmemx_heap_t heap = make_heap_with(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 2 * MIB, NULL);
  fake_kernel_enter();
  CHECK_EQ(job.heaps[0].base, shmemx_heap_base(heap));
  fake_kernel_leave();
  CHECK_EQ(shmemx_module_unregister(&module), 0);
  shmemx_heap_destroy(heap);
  CHECK_EQ(job.npes, 0);
  CHECK_EQ(shmemx_module_unregister(&module), SHMEMX_ERR_INVALID);
}

CASE(unfit_modules_are_refused_and_left_alone) {
  int other_layout = SHMEMI_JOB_LAYOUT + 1;
  CHECK_EQ(shmemx_module_register(NULL), SHMEMX_ERR_INVALID);
  CHECK_EQ(shmemx_module_register(&(fake_gpu_module_t){NULL, NULL}), SHMEMX_ERR_INVALID);
  CHECK_EQ(shmemx_module_register(&(fake_gpu_module_t){&job, &other_layout}), SHMEMX_ERR_INVALID);
  CHECK_EQ(job.npes, 0);
}

SCENARIO(a_module_loses_the_job_at_its_end_and_gets_the_next) {
  harness_start();
  CHECK_EQ(shmemx_module_register(&module), 0);
  shmem_finalize();
  CHECK_EQ(job.npes, 0);
  shmem_init();
  make_heap_with(SHMEM_TEAM_WORLD, SHMEMX_MEM_DEVICE, 2 * MIB, NULL);
  CHECK_EQ(job.npes, npes);
  shmem_finalize();
  CHECK_EQ(shmemx_module_unregister(&module), 0);
}
