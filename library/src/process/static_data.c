#include "process/static_data.h"

#include <dlfcn.h>
#include <shmemx.h>
#include <string.h>

#include "base/log.h"
#include "base/std_fds.h"
#include "base/threads.h"
#include "process/mpi/lifetime.h"
#include "process/static_file.h"

static const char *obstacle; /* why they are not symmetric, or NULL */

static bool is_python(void) {
  if (dlsym(RTLD_DEFAULT, "Py_IsInitialized")) return true;
  dlerror(); /* so that the program does not read our error as its own */
  return false;
}

/* A program that does not link the library has not agreed to have its threads paused. */
static const char *find_obstacle(void) {
  if (executable()->links_library) return NULL;
  if (is_python()) return "it belongs to the Python interpreter";
  if (!threads_program_has_others() && !mpi_is_running()) return NULL;
  return "the library came through dlopen, and MPI or other threads were running when the job "
         "started";
}

/* The first job may leave MPI running, which must not count against the next. */
void static_data_prepare(void) {
  static bool is_allowed;
  obstacle = is_allowed ? NULL : find_obstacle();
  is_allowed = !obstacle;
}

bool static_data_is_symmetric(void) { return !obstacle || fail_because(false, "%s", obstacle); }

int static_data_share(void) {
  int status = static_file_share();
  if (status != SHMEMX_ERR_UNSUPPORTED) return status;
  obstacle = "another thread could not be paused";
  return SHMEMX_SUCCESS;
}

/* A network card or a GPU that has registered a variable's pages would go on using the old ones. */
static bool has_device_mapped(void) {
  char line[512];
  bool has_device = false;
  std_fds_reserve();
  FILE *maps = fopen("/proc/thread-self/maps", "re");
  std_fds_release();
  if (!maps) return true;
  while (!has_device && fgets(line, sizeof line, maps))
    has_device =
        strstr(line, " /dev/") && !strstr(line, " /dev/shm/") && !strstr(line, " /dev/zero");
  fclose(maps);
  return has_device;
}

void static_data_unshare(void) {
  if (static_file.contents && !has_device_mapped()) static_file_unshare();
}
