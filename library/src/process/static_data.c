#include "process/static_data.h"

#include <errno.h>
#include <pthread.h>
#include <shmemx.h>

#include "base/log.h"
#include "process/fork_copy.h"
#include "process/mpi/lifetime.h"
#include "process/other_threads.h"

static static_file_t file;
static int status;
static char cause[256];

static void register_fork_handlers(void) { fork_copy_register(&file); }

static void watch_forks(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_fork_handlers);
}

void static_data_prepare(void) {
  if (file.is_mapped) return;
  watch_forks();
  /* MPI may have registered the old pages with a network card, which would go on using them. */
  if (!executable()->links_library && (other_threads_count() != 0 || mpi_is_running()))
    status = fail_because(SHMEMX_ERR_UNSUPPORTED,
                          "the library came through dlopen, and MPI or other threads were running "
                          "when the job started");
  else
    status = static_file_map(&file);
  if (status) snprintf(cause, sizeof cause, "%.255s", failure_cause());
}

int static_data_status(void) { return status ? fail_because(status, "%s", cause) : status; }

const static_file_t *static_data_file(void) { return &file; }

/* The priority puts this before the program's own constructors when it links the static archive. */
__attribute__((constructor(101))) static void prepare_at_load(void) {
  int saved_errno = errno;
  watch_forks();
  if (executable()->links_library) static_data_prepare();
  errno = saved_errno;
}
