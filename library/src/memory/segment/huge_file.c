#include "memory/segment/huge_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sanitizer.h"
#include "base/std_fds.h"
#include "base/system/os.h"

/* Headers from before Linux 5.2 lack these, and the library may run on a newer kernel. */
#ifndef SYS_fsopen
#define SYS_fsopen 430
#define SYS_fsconfig 431
#define SYS_fsmount 432
#endif

/* From <linux/mount.h>, which clashes with some C libraries' headers. */
enum { MOUNT_CLOEXEC = 1, MOUNT_SET_STRING = 1, MOUNT_CREATE = 6 };

/* The C library's clone under the name that the sanitizers leave alone. They take it for a fork. */
int __clone(int (*run)(void *), void *stack, int flags, void *argument, ...);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int root = -1; /* of the mount, while it has files */
static size_t files;
static bool is_refused;

static bool is_needed;

static void read_default(void) {
  char text[128] = "";
  std_fds_reserve();
  int file = open("/sys/kernel/mm/transparent_hugepage/shmem_enabled", O_RDONLY | O_CLOEXEC);
  std_fds_release();
  if (file < 0) return;
  is_needed = read(file, text, sizeof text - 1) > 0 && strstr(text, "[never]");
  close(file);
}

bool huge_file_is_needed(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, read_default);
  return is_needed;
}

static bool set_option(long context, const char *name, const char *value) {
  return syscall(SYS_fsconfig, context, MOUNT_SET_STRING, name, value, 0) == 0;
}

static bool mount_tmpfs(void) {
  long context = syscall(SYS_fsopen, "tmpfs", MOUNT_CLOEXEC);
  if (context < 0) return false;
  /* As with anonymous files, only the memory itself limits the size. */
  if (set_option(context, "huge", "advise") && set_option(context, "size", "0") &&
      set_option(context, "mode", "700") &&
      syscall(SYS_fsconfig, context, MOUNT_CREATE, NULL, NULL, 0) == 0)
    root = (int)syscall(SYS_fsmount, context, MOUNT_CLOEXEC, 0);
  syscall(SYS_close, context);
  return root >= 0;
}

static bool write_text(const char *path, const char *text) {
  long file = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CLOEXEC);
  if (file < 0) return false;
  bool is_written = syscall(SYS_write, file, text, strlen(text)) > 0;
  syscall(SYS_close, file);
  return is_written;
}

typedef struct {
  char user[32], group[32];
} id_maps_t;

/* An ordinary user may mount a tmpfs in a user namespace of their own. */
static int run_child(void *argument) {
  const id_maps_t *maps = argument;
  if (!mount_tmpfs() && syscall(SYS_unshare, CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
      write_text("/proc/self/setgroups", "deny") && write_text("/proc/self/uid_map", maps->user) &&
      write_text("/proc/self/gid_map", maps->group))
    mount_tmpfs();
  return 0;
}

/* The program must stay in its namespaces, so a child makes the mount. As after vfork, the child
 * shares our memory while this thread waits. It sends no SIGCHLD, and wait does not see it. */
static void mount_in_child(void) {
  enum { STACK_BYTES = 256 << 10 };
  char *stack = os_map_private(STACK_BYTES);
  if (!stack) return;
  id_maps_t maps;
  snprintf(maps.user, sizeof maps.user, "%u %u 1", geteuid(), geteuid());
  snprintf(maps.group, sizeof maps.group, "%u %u 1", getegid(), getegid());
  sigset_t before;
  os_block_signals(&before);
  int child = __clone(run_child, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK | CLONE_FILES, &maps);
  if (child > 0) waitpid(child, NULL, __WCLONE);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  os_unmap(stack, STACK_BYTES);
}

static int create_file(size_t size) {
  static const char name[] = "slabshmem"; /* for /proc/self/maps */
  struct rlimit limit;
  /* ftruncate would raise SIGXFSZ. */
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur) return -1;
  int file = openat(root, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0 || (unlinkat(root, name, 0) == 0 && ftruncate(file, (off_t)size) == 0)) return file;
  close(file);
  return -1;
}

static void drop_unused_mount(void) {
  if (files || root < 0) return;
  close(root);
  root = -1;
}

int huge_file_create(size_t size) {
  /* Valgrind stops at a child that shares descriptors. */
  if (!huge_file_is_needed() || valgrind_is_present()) return -1;
  pthread_mutex_lock(&lock);
  std_fds_reserve();
  if (root < 0 && !is_refused) mount_in_child();
  is_refused = root < 0;
  int file = is_refused ? -1 : create_file(size);
  std_fds_release();
  files += file >= 0;
  drop_unused_mount();
  pthread_mutex_unlock(&lock);
  return file;
}

void huge_file_release(void) {
  pthread_mutex_lock(&lock);
  files--;
  drop_unused_mount();
  pthread_mutex_unlock(&lock);
}
