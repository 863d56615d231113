/* Valid starts without MPI. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "processes.h"

SCENARIO(starts_nest_and_refuse_another) {
  int pe = fork_processes(3);
  shmemx_uniqueid_t id = share_new_id(0);
  CHECK_EQ(shmemx_init_uniqueid(&id, pe, 3), 0);
  shmem_init();
  CHECK_EQ(shmemx_init_uniqueid(&id, pe, 3), SHMEMX_ERR_INVALID);
  CHECK_EQ(shmemx_init_allgather(gather_processes, NULL, pe, 3), SHMEMX_ERR_INVALID);
  CHECK(has_printed("is in a job"));
  shmem_finalize();
  use_and_finalize(pe, 3);

  int (*is_initialized)(int *) = (int (*)(int *))dlsym(RTLD_DEFAULT, "PMPI_Initialized");
  int has_mpi_started = 0;
  if (is_initialized) is_initialized(&has_mpi_started);
  CHECK_EQ(has_mpi_started, 0);
  join_processes();
}

SCENARIO(a_process_joins_one_job_after_another) {
  int index = fork_processes(3);
  int files = 0;
  for (int round = 0; round < 6; round++) {
    int pe = (index + round) % 3;
    shmemx_uniqueid_t id = share_new_id((6 - round) % 3);
    setenv("ROCSHMEM_HEAP_SIZE", round % 2 ? "4M" : "8M", 1);
    CHECK_EQ(shmemx_init_uniqueid(&id, pe, 3), 0);
    CHECK_EQ(shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_SIZE), (round % 2 ? 4 : 8) * MIB);
    use_and_finalize(pe, 3);

    CHECK_EQ(shmemx_init_allgather(gather_processes, NULL, index, 3), 0);
    use_and_finalize(index, 3);

    shmem_init_thread(SHMEM_THREAD_MULTIPLE, NULL);
    use_and_finalize(0, 1);
    if (round == 0) files = count_open_files();
  }
  CHECK_EQ(count_open_files(), files);
  join_processes();
}

SCENARIO(two_jobs_on_a_machine_never_meet) {
  static int job_seen;
  int index = fork_processes(5);
  shmemx_uniqueid_t ids[] = {share_new_id(0), share_new_id(1)};
  int job = index % 2;
  int count = 3 - job;
  CHECK_EQ(shmemx_init_uniqueid(&ids[job], index / 2, count), 0);
  job_seen = job;
  meet_processes();
  for (int pe = 0; pe < count; pe++) CHECK_EQ(shmem_int_g(&job_seen, pe), job);
  use_and_finalize(index / 2, count);
  join_processes();
}

SCENARIO(a_pe_may_end_while_the_others_go_on) {
  int pe = fork_processes(3);
  shmemx_uniqueid_t first = share_new_id(0);
  shmemx_uniqueid_t second = share_new_id(0);
  CHECK_EQ(shmemx_init_uniqueid(&first, pe, 3), 0);
  use_and_finalize(pe, 3);
  if (pe == 2) _exit(0);
  CHECK_EQ(shmemx_init_uniqueid(&second, pe, 2), 0);
  usleep(100000);
  use_and_finalize(pe, 2);
  join_processes();
}

SCENARIO(the_programs_signal_handlers_stay) {
  const int signals[] = {SIGHUP, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  int pe = fork_processes(2);
  for (int i = 0; i < 5; i++) signal(signals[i], i % 2 ? _exit : SIG_DFL);
  CHECK_EQ(shmemx_init_allgather(gather_processes, NULL, pe, 2), 0);
  for (int i = 0; i < 5; i++) {
    struct sigaction action;
    sigaction(signals[i], NULL, &action);
    CHECK(action.sa_handler == (i % 2 ? _exit : SIG_DFL));
  }
  use_and_finalize(pe, 2);
  join_processes();
}
