/* Runs with descriptors 0, 1 and 2 closed, so a failure shows only as its line in the status. */
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

#define REQUIRE(condition) ((condition) ? (void)0 : _exit(__LINE__))

/* The numbers must be free while the library loads, so this runs before its constructors. */
static void close_streams(void) {
  for (int fd = 0; fd <= STDERR_FILENO; fd++) close(fd);
}
__attribute__((used, section(".preinit_array"))) static void (*const preinit)(void) = close_streams;

static bool are_closed(bool allows_placeholders) {
  for (int fd = 0; fd <= STDERR_FILENO; fd++) {
    int flags = fcntl(fd, F_GETFL);
    if (flags != -1 && !(allows_placeholders && flags == O_PATH)) return false;
    if (write(fd, "x", 1) != -1 || errno != EBADF) return false;
  }
  return true;
}

static void run_job(void) {
  static long sum;
  shmem_team_t team;
  shmemx_heap_t heap;
  harness_start();
  REQUIRE(are_closed(!is_near(right)));
  REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, npes, NULL, 0, &team) == 0);
  REQUIRE(shmemx_heap_create(team, SHMEMX_MEM_HOST, NULL, MIB, &heap) == 0);
  REQUIRE(shmemx_heap_malloc(heap, KIB));
  for (int pe = 0; pe < npes; pe++) shmem_long_atomic_inc(&sum, pe);
  shmem_barrier_all();
  REQUIRE(sum == npes);
  REQUIRE(are_closed(!is_near(right)));
  shmem_finalize();
}

SCENARIO(as_launched) {
  REQUIRE(are_closed(false));
  run_job();
  REQUIRE(are_closed(false));
}

SCENARIO(from_a_unique_id) {
  shmemx_uniqueid_t id;
  int status = 0;
  REQUIRE(shmemx_get_uniqueid(&id) == 0);
  REQUIRE(are_closed(false));
  pid_t child = fork();
  REQUIRE(shmemx_init_uniqueid(&id, child == 0, 2) == 0);
  run_job();
  shmem_finalize();
  REQUIRE(are_closed(false));
  if (child) REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(status == 0);
}
