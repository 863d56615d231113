/* What holds only where UCX has RDMA. Each PE is a node, unless a scenario says otherwise. */
#include <sched.h>
#include <shmemx_device.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "make_heap.h"
#include "stopping.h"

#define SIZE (3 * MIB)
#define UNCACHED (260 * MIB) /* a heap releases such a block when it is freed */

/* PE 0 reads and writes PE 1's block, which it names `remote`, while PE 1 is stopped. */
static void check_one_sided(char *own, char *remote, uint64_t tag) {
  static char buffer[SIZE];
  pid_t target = process_of(1);
  fill(own, SIZE, tag);
  shmem_barrier_all();
  if (me == 0) {
    shmem_getmem(buffer, remote, SIZE, 1); /* brings the keys */
    memset(buffer, 0, SIZE);
    stop(target);
    shmem_getmem(buffer, remote, 8, 1);
    shmem_getmem_nbi(buffer + 8, remote + 8, SIZE - 8, 1);
    shmem_quiet();
    CHECK(is_filled(buffer, SIZE, tag));
    fill(buffer, SIZE, tag + 1);
    shmem_putmem(remote, buffer, SIZE - 8, 1);
    shmem_fence();
    shmem_putmem(remote + SIZE - 8, buffer + SIZE - 8, 8, 1);
    shmem_quiet();
    resume(target);
  }
  shmem_barrier_all();
  CHECK(me != 1 || is_filled(own, SIZE, tag + 1));
}

static char variable[SIZE];

CASE(stopped_target_serves_static_data_and_can_still_fork) {
  int status;
  check_one_sided(variable, variable, 1);
  if (fork() == 0) _exit(!is_filled(variable, SIZE, me == 1 ? 2 : 1));
  CHECK(wait(&status) > 0 && status == 0);
  check_one_sided(variable, variable, 3);
}

CASE(stopped_target_serves_a_heap_whose_pages_come_and_go) {
  for (uint64_t round = 0; round < 2; round++) {
    char *block = shmem_malloc(UNCACHED);
    CHECK(block);
    check_one_sided(block, block, 2 * round);
    shmem_free(block);
  }
}

CASE(stopped_target_serves_a_slab_that_grows_and_is_trimmed) {
  static size_t offset;
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, 64 * MIB);
  shmemx_slab_t slab;
  CHECK_EQ(shmemx_slab_create_growing(heap, NULL, 0, 32 * MIB, &slab), SHMEMX_SUCCESS);
  for (uint64_t round = 0; round < 2; round++) {
    char *block = shmemx_slab_malloc(slab, SIZE);
    CHECK(block);
    offset = shmemx_slab_offset(slab, block);
    shmem_barrier_all();
    check_one_sided(block, shmemx_slab_at(slab, shmem_size_g(&offset, 1)), 2 * round);
    shmemx_slab_free(slab, block);
    CHECK_GT(shmemx_slab_trim(slab, 0), 0);
  }
  shmemx_slab_destroy(slab);
  shmemx_heap_destroy(heap);
}

/* The card cannot register these, at either end. */
CASE(constants_and_protected_pages_are_sources) {
  static const char constant[MIB] = {1, 2};
  char *block = shmem_calloc(3, MIB);
  char *protected = shmem_align(MIB, MIB);
  fill(protected, MIB, 5);
  CHECK_EQ(mprotect(protected, MIB, PROT_READ), 0);
  shmem_barrier_all();
  for (int lap = 0; lap < 2; lap++) {
    shmem_putmem(block, constant, MIB, right);
    shmem_putmem(block + MIB, protected, MIB, right);
    shmem_getmem(block + 2 * MIB, protected, MIB, right);
    shmem_barrier_all();
    CHECK(memcmp(block, constant, MIB) == 0);
    CHECK(is_filled(block + MIB, MIB, 5) && is_filled(block + 2 * MIB, MIB, 5));
    shmem_barrier_all();
  }
  CHECK_EQ(mprotect(protected, MIB, PROT_READ | PROT_WRITE), 0);
  shmem_free(protected);
  shmem_free(block);
}

/* Three PEs that start through MPI, with no setting. Another host name makes PE 1 another node. */
SCENARIO(job_through_mpi_is_one_sided_and_sends_a_neighbours_new_pages) {
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  CHECK(rank);
  if (rank[0] == '1') CHECK(unshare(CLONE_NEWUTS) == 0 && sethostname("far", 3) == 0);
  harness_start();
  char *dest = shmem_malloc(SIZE);
  check_one_sided(dest, dest, 1);
  for (uint64_t round = 0; round < 2; round++) {
    char *block = shmem_malloc(UNCACHED);
    fill(block + SIZE, MIB, round);
    shmem_barrier_all();
    if (me == 0) shmem_putmem(dest, shmem_ptr(block + SIZE, 2), MIB, 1);
    shmem_barrier_all();
    CHECK(me != 1 || is_filled(dest, MIB, round));
    shmem_free(block);
  }
  shmem_finalize();
}
