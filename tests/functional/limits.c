/* Programs at the library's limits, and under those of the system. limits_test.cpp runs them. */
#include <shmemx_device.h>
#include <shmemx_strategy.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "make_heap.h"

static void exchange_through(size_t size) {
  char *block = shmem_malloc(size);
  CHECK(block);
  shmem_char_p(block + size - 1, (char)me, right);
  shmem_barrier_all();
  CHECK_EQ(block[size - 1], left);
  shmem_free(block);
}

/* Allocates up to 200 MiB, and touches every page of it. */
SCENARIO(fill_the_heap) {
  size_t filled = 0;
  harness_start();
  for (char *block; filled < 200 * MIB && (block = shmem_malloc(4 * MIB)); filled += 4 * MIB)
    memset(block, 1, 4 * MIB);
  if (me == 0) printf("filled %zu MiB\n", filled / MIB);
}

SCENARIO(preferred_address_is_taken) {
  char *preferred = (char *)0x550000000000;
  CHECK_EQ(mmap(preferred, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
           preferred);
  *preferred = 7;
  harness_start();
  exchange_through(MIB);
  CHECK_EQ(*preferred, 7);
  CHECK_NE(shmemx_heap_base(SHMEMX_HEAP_DEFAULT), preferred);
}

SCENARIO(million_blocks) {
  enum { COUNT = 1 << 20 };
  static void *blocks[COUNT];
  harness_start();
  for (size_t i = 0; i < COUNT; i++)
    CHECK((blocks[i] = shmem_malloc_with_hints(16 + i % 5 * 16, SHMEMX_MALLOC_NO_BARRIER)));
  CHECK_EQ(shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_BLOCKS), COUNT);
  exchange_through(64);
  for (size_t i = 0; i < COUNT; i++)
    shmemx_heap_release(SHMEMX_HEAP_DEFAULT, blocks[i * 7 % COUNT]);
  exchange_through(64);
  CHECK_EQ(shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_USED), 0);
}

SCENARIO(huge_block) {
  harness_start();
  exchange_through(16384 * MIB);
}

SCENARIO(small_exchange) {
  harness_start();
  exchange_through(64);
}

SCENARIO(too_many_teams) {
  shmem_team_t team;
  int count = 0;
  harness_start();
  while (!shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team)) count++;
  CHECK_EQ(count, 4093);
  CHECK_EQ(team, SHMEM_TEAM_INVALID);
  exchange_through(64);
}

/* A timer kills the last PE, in whichever call it happens to be. */
SCENARIO(killed_while_busy) {
  const char *delay = getenv("DELAY_US");
  const char *rank = getenv("OMPI_COMM_WORLD_RANK");
  CHECK(delay);
  CHECK(rank);
  printf("process %d\n", (int)getpid());
  fflush(stdout);
  /* Open MPI 4's launcher may hang if a process dies as it connects, so a first start does that. */
  shmem_init();
  shmem_finalize();
  timer_t timer;
  struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  CHECK_EQ(timer_create(CLOCK_MONOTONIC, &death, &timer), 0);
  if (rank[0] == '2')
    timer_settime(timer, 0,
                  &(struct itimerspec){.it_value.tv_nsec = 1000 * strtol(delay, NULL, 10)}, NULL);
  for (harness_start();; exchange_through(MIB))
    shmemx_heap_destroy(make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, MIB));
}

/* A child process becomes another user, and tries to read its parent's heap through /proc. */
SCENARIO(stranger_tries_the_heap) {
  char command[512];
  harness_start();
  exchange_through(64);
  snprintf(command, sizeof command,
           "for door in /proc/%d/map_files/550000000000-* /proc/%d/fd/* /proc/%d/mem; do"
           " [ -f $door ] || continue; echo door; setpriv --reuid 65534 --regid 65534 "
           "--clear-groups sh -c \": < $door\" 2>/dev/null && echo opened $door; "
           "done; grep ^550000000000 /proc/%d/maps",
           (int)getpid(), (int)getpid(), (int)getpid(), (int)getpid());
  CHECK_EQ(system(command), 0); /* NOLINT(cert-env33-c): the command is this test's own. */
}

/* Two holes of 1 MiB, and then a block that fits in neither. */
SCENARIO(known_trace) {
  static shmemx_strategy_t table;
  static long word;
  shmemx_slab_t slab;
  shmemx_queue_t queue;
  void *blocks[4];
  harness_start();
  for (int i = 0; i < 4; i++) CHECK((blocks[i] = shmem_malloc(MIB - 5)));
  shmem_free(blocks[0]);
  shmem_free(blocks[2]);
  CHECK(shmem_malloc(3 * MIB));
  CHECK((blocks[0] = shmem_malloc(MIB / 2)));
  shmem_free(blocks[0]);

  table = *shmemx_strategy_find("dlmalloc");
  table.name = "<script>&";
  CHECK(!shmemx_strategy_register(&table));
  CHECK(!shmemx_slab_create(make_heap_with(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, 2 * MIB, table.name),
                            NULL, MIB, &slab));
  for (int i = 0; i < 10 + me; i++) shmemx_slab_malloc(slab, 100);
  shmemx_slab_reset(slab);
  CHECK(!shmemx_queue_create(NULL, &queue));
  CHECK(!shmemx_queue_put(queue, &word, &me, sizeof me, right));
}
