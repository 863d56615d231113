/* Bad input to a start gives an error code and a message, and the processes can try again. */
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "processes.h"

static void try_again(int pe, int count) {
  int is_active;
  shmem_query_initialized(&is_active);
  CHECK(!is_active);
  unsetenv("ROCSHMEM_BOOTSTRAP_TIMEOUT");
  shmemx_uniqueid_t id = share_new_id(0);
  CHECK_EQ(shmemx_init_uniqueid(&id, pe, count), 0);
  use_and_finalize(pe, count);
  join_processes();
}

SCENARIO(bad_arguments) {
  int pe = fork_processes(2);
  shmemx_uniqueid_t id = share_new_id(0);
  CHECK_EQ(shmemx_get_uniqueid(NULL), SHMEMX_ERR_INVALID);
  CHECK_EQ(shmemx_init_uniqueid(NULL, pe, 2), SHMEMX_ERR_INVALID);
  CHECK_EQ(shmemx_init_allgather(NULL, NULL, pe, 2), SHMEMX_ERR_INVALID);
  CHECK(has_printed("callback is NULL"));
  CHECK_EQ(shmemx_init_uniqueid(&id, -1, 2), SHMEMX_ERR_INVALID);
  CHECK_EQ(shmemx_init_uniqueid(&id, 0, 0), SHMEMX_ERR_INVALID);
  CHECK_EQ(shmemx_init_uniqueid(&id, 2, 2), SHMEMX_ERR_INVALID);
  CHECK(has_printed("there is no PE 2 in a job of 2"));
  if (pe) CHECK_EQ(shmemx_init_uniqueid(&id, 0, 2), SHMEMX_ERR_INVALID);
  if (pe) CHECK(has_printed("PE 0 must be the process that called shmemx_get_uniqueid"));
  setenv("ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME", "nothing9", 1);
  CHECK_EQ(shmemx_get_uniqueid(&id), SHMEMX_ERR_INVALID);
  CHECK(has_printed("'nothing9' is no interface"));
  setenv("ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME", "lo", 1);
  try_again(pe, 2);
}

SCENARIO(wrong_or_stale_id) {
  int pe = fork_processes(2);
  shmemx_uniqueid_t id = share_new_id(0);
  for (size_t i = 0; i < sizeof id; i += 7) {
    shmemx_uniqueid_t damaged = id;
    damaged.bytes[i] ^= 1;
    CHECK_EQ(shmemx_init_uniqueid(&damaged, pe, 2), SHMEMX_ERR_INVALID);
    CHECK(has_printed("the id is wrong"));
  }
  CHECK_EQ(shmemx_init_uniqueid(&id, pe, 2), 0);
  use_and_finalize(pe, 2);
  CHECK_EQ(shmemx_init_uniqueid(&id, pe, 2), SHMEMX_ERR_INVALID);
  CHECK(has_printed("the id is stale"));
  try_again(pe, 2);
}

SCENARIO(two_processes_with_one_number) {
  int pe = fork_processes(3);
  shmemx_uniqueid_t id = share_new_id(0);
  CHECK_EQ(shmemx_init_uniqueid(&id, pe ? 1 : 0, 3), SHMEMX_ERR_INVALID);
  CHECK(has_printed("two processes claim to be PE 1"));
  CHECK_EQ(shmemx_init_allgather(gather_processes, NULL, pe ? 1 : 0, 3), SHMEMX_ERR_INVALID);
  CHECK(has_printed("two processes claim to be PE 1"));
  CHECK_EQ(shmemx_init_allgather(gather_processes, NULL, 2 - pe, 3), SHMEMX_ERR_INVALID);
  CHECK(has_printed("must gather in the PEs' order"));
  try_again(pe, 3);
}

SCENARIO(counts_that_differ) {
  int pe = fork_processes(2);
  shmemx_uniqueid_t id = share_new_id(0);
  CHECK_EQ(shmemx_init_uniqueid(&id, pe, 2 + pe), SHMEMX_ERR_INVALID);
  CHECK(has_printed("the counts differ: PE 0 says 2 PEs, and PE 1 3"));
  CHECK_EQ(shmemx_init_allgather(gather_processes, NULL, pe, 1 + pe), SHMEMX_ERR_INVALID);
  CHECK(has_printed("the counts differ"));
  CHECK_EQ(shmemx_init_allgather(gather_processes, NULL, pe, 3), SHMEMX_ERR_INVALID);
  CHECK(has_printed("npes is 3, but the callback gathers from 2"));
  try_again(pe, 2);
}

/* PE 0 lingers for more PEs, so PE 1's second try finds it still in the first. */
SCENARIO(prompt_retry_with_the_same_id) {
  int pe = fork_processes(2);
  shmemx_uniqueid_t id = share_new_id(0);
  for (int i = 0; i < 2; i++) {
    CHECK_EQ(shmemx_init_uniqueid(&id, pe, 2 + 2 * pe), SHMEMX_ERR_INVALID);
    CHECK(has_printed("the counts differ"));
  }
  CHECK_EQ(shmemx_init_uniqueid(&id, pe, 2), 0);
  use_and_finalize(pe, 2);
  join_processes();
}

static int gather_until_told(void *calls_left, const void *own, void *all, size_t size) {
  return (*(int *)calls_left)-- == 0 ? 42 : gather_processes(NULL, own, all, size);
}

SCENARIO(callback_fails_at_any_call) {
  int pe = fork_processes(2);
  int files = 0;
  int failures = 0;
  for (;; failures++) {
    int calls_left = failures;
    int status = shmemx_init_allgather(gather_until_told, &calls_left, pe, 2);
    if (!status) break;
    CHECK_EQ(status, SHMEMX_ERR_SYSTEM);
    CHECK(has_printed("the allgather callback returned 42"));
    files = count_open_files();
  }
  CHECK_GT(failures, 2);
  use_and_finalize(pe, 2);
  CHECK_EQ(count_open_files(), files);
  join_processes();
}

SCENARIO(a_pe_never_comes) {
  int pe = fork_processes(3);
  shmemx_uniqueid_t id = share_new_id(0);
  setenv("ROCSHMEM_BOOTSTRAP_TIMEOUT", "0.3", 1);
  if (pe == 1) CHECK_EQ(shmemx_init_uniqueid(&id, pe, 3), SHMEMX_ERR_SYSTEM);
  if (pe == 1) CHECK(has_printed("timed out: PE 0 never came"));
  meet_processes();

  /* PE 0 gives up first, so PE 1 learns from it who is missing. */
  setenv("ROCSHMEM_BOOTSTRAP_TIMEOUT", pe ? "60" : "2", 1);
  if (pe < 2) CHECK_EQ(shmemx_init_uniqueid(&id, pe, 3), SHMEMX_ERR_SYSTEM);
  if (pe < 2) CHECK(has_printed("timed out: PE 2 never came"));
  meet_processes();

  unsetenv("ROCSHMEM_BOOTSTRAP_TIMEOUT");
  CHECK_EQ(shmemx_init_uniqueid(&id, pe, 3), 0);
  use_and_finalize(pe, 3);
  join_processes();
}

SCENARIO(bad_setting_on_one_pe) {
  const char *settings[][3] = {{"ROCSHMEM_HEAP_SIZE", "1,5G", "is ambiguous"},
                               {"ROCSHMEM_HEAP_STRATEGY", "best", "'best'"},
                               {"ROCSHMEM_TRANSPORT", "mpi", "starts through MPI"}};
  int pe = fork_processes(2);
  for (int i = 0; i < (getenv("ROCSHMEM_TRANSPORT") ? 2 : 3); i++) {
    if (pe) setenv(settings[i][0], settings[i][1], 1);
    CHECK_NE(shmemx_init_allgather(gather_processes, NULL, pe, 2), 0);
    CHECK(has_printed(settings[i][2]));
    unsetenv(settings[i][0]);
  }
  try_again(pe, 2);
}

/* Connects to the one TCP socket on which this process listens. */
static int call_own_listener(void) {
  struct sockaddr_in address = {0};
  for (int file = 3; file < 100 && !address.sin_port; file++) {
    int listens = 0;
    socklen_t length = sizeof listens;
    getsockopt(file, SOL_SOCKET, SO_ACCEPTCONN, &listens, &length);
    length = sizeof address;
    if (listens) getsockname(file, (struct sockaddr *)&address, &length);
  }
  CHECK_EQ(ntohl(address.sin_addr.s_addr), INADDR_LOOPBACK);
  int caller = socket(AF_INET, SOCK_STREAM, 0);
  CHECK_EQ(connect(caller, (struct sockaddr *)&address, sizeof address), 0);
  return caller;
}

SCENARIO(connections_without_the_id_are_dropped) {
  enum { CALLERS = 120 }; /* more than PE 0 keeps waiting */
  int callers[CALLERS];
  char junk[4096];
  int pe = fork_processes(2);
  shmemx_uniqueid_t id = share_new_id(0);
  for (int i = 0; pe == 0 && i < CALLERS; i++) {
    const size_t sizes[] = {0, 0, 0, 5, 16, 56, sizeof junk};
    callers[i] = call_own_listener();
    fill(junk, sizeof junk, (uint64_t)i);
    CHECK_EQ(send(callers[i], junk, sizes[i % 7], 0), (ssize_t)sizes[i % 7]);
  }
  meet_processes();
  CHECK_EQ(shmemx_init_uniqueid(&id, pe, 2), 0);
  for (int i = 0; pe == 0 && i < CALLERS; i++) CHECK_LE(recv(callers[i], junk, 1, 0), 0);
  use_and_finalize(pe, 2);
  join_processes();
}

SCENARIO(another_user_cannot_join) {
  enum { NOBODY = 65534 };
  if (getuid() != 0) harness_skip("only root can become another user");
  int turn[2];
  CHECK_EQ(pipe(turn), 0);
  int index = fork_processes(3);
  shmemx_uniqueid_t id = share_new_id(0);
  int is_other_user = index == 2 && setuid(NOBODY) == 0;
  int changes[3];
  gather_processes(NULL, &is_other_user, changes, sizeof is_other_user);
  if (!changes[2]) {
    join_processes();
    harness_skip("this system has no other user");
  }
  if (index == 2) {
    CHECK_EQ(shmemx_init_uniqueid(&id, 1, 2), SHMEMX_ERR_INVALID);
    CHECK(has_printed("the job belongs to another user"));
  }
  close(turn[1]);
  if (index == 1) CHECK_EQ(read(turn[0], changes, 1), 0); /* the real PE 1 comes after that */
  if (index < 2) {
    CHECK_EQ(shmemx_init_uniqueid(&id, index, 2), 0);
    use_and_finalize(index, 2);
  }
  join_processes();
}
