#include "process/static_data.h"

#include <dirent.h>
#include <dlfcn.h>
#include <linux/major.h>
#include <shmemx.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/log.h"
#include "base/std_fds.h"
#include "base/system/threads.h"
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

/* Any character device but a terminal and the likes of /dev/null. */
static bool is_device(int fd) {
  struct stat facts;
  return fstat(fd, &facts) == 0 && S_ISCHR(facts.st_mode) && major(facts.st_rdev) != MEM_MAJOR &&
         !isatty(fd);
}

/* A network card or a GPU that has registered a variable's pages would go on using the old ones. */
static bool has_device_open(void) {
  bool has_device = false;
  std_fds_reserve();
  DIR *fds = opendir("/proc/thread-self/fd");
  std_fds_release();
  if (!fds) return true;
  for (const struct dirent *entry; !has_device && (entry = readdir(fds));)
    has_device = entry->d_name[0] != '.' && is_device((int)strtol(entry->d_name, NULL, 10));
  closedir(fds);
  return has_device;
}

void static_data_unshare(void) {
  if (static_file.contents && !has_device_open()) static_file_unshare();
}
