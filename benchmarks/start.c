/* Starts and ends jobs of 2 PEs from a unique id. It needs no launcher: each job is a new pair of
 * processes, so that nothing is warm from the job before. */
#include <shmemx.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report.h"

enum { JOBS = 21 };

/* Returns the time from making the id until shmem_finalize has returned. */
static double run_pe(int pe, const int id_pipe[2]) {
  shmemx_uniqueid_t id;
  double start = now_ns();
  if (pe == 0)
    require(shmemx_get_uniqueid(&id) == 0 && write(id_pipe[1], &id, sizeof id) == sizeof id,
            "PE 0 makes an id");
  else
    require(read(id_pipe[0], &id, sizeof id) == sizeof id, "PE 1 gets the id");
  require(shmemx_init_uniqueid(&id, pe, 2) == 0 && shmem_n_pes() == 2, "the job starts");
  shmem_finalize();
  return now_ns() - start;
}

int main(void) {
  double times[JOBS];
  int id_pipe[2];
  int time_pipe[2];
  require(pipe(id_pipe) == 0 && pipe(time_pipe) == 0, "there are pipes");
  for (int job = 0; job < JOBS; job++) {
    for (int pe = 1; pe >= 0; pe--) {
      if (fork() != 0) continue;
      double time = run_pe(pe, id_pipe);
      return pe == 0 && write(time_pipe[1], &time, sizeof time) != sizeof time;
    }
    for (int status; wait(&status) > 0;) require(status == 0, "both PEs end well");
    require(read(time_pipe[0], &times[job], sizeof *times) == sizeof *times, "PE 0 tells its time");
  }
  report("start and end of 2 PEs from a unique id", "ms", US, median(times, JOBS) / 1e6);
  return 0;
}
