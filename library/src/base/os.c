#include "base/os.h"

#include <errno.h>
#include <shmemx.h>
#include <signal.h>
#include <slabshmem/arch/portable.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/std_fds.h"

size_t os_page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

static size_t soft_limit(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 ? (size_t)limit.rlim_cur : SIZE_MAX;
}

static FILE *open_to_read(const char *path) {
  std_fds_reserve();
  FILE *file = fopen(path, "re");
  std_fds_release();
  return file;
}

/* The number that a file starts with, or SIZE_MAX. */
static size_t read_number(const char *path) {
  char text[64];
  char *end = text;
  size_t number = 0;
  FILE *file = open_to_read(path);
  if (!file) return SIZE_MAX;
  if (fgets(text, sizeof text, file)) number = strtoull(text, &end, 10);
  fclose(file);
  return end == text ? SIZE_MAX : number;
}

/* A cgroup's limit applies to all groups below it, so every ancestor is read. In a container some
 * of them may be missing. */
static size_t lowest_limit_above(const char *mount, char *group, const char *file) {
  size_t lowest = SIZE_MAX;
  for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
    char path[2048];
    *cut = '\0';
    snprintf(path, sizeof path, "%s%s/%s", mount, group, file);
    lowest = shmemi_min(lowest, read_number(path));
  }
  return lowest;
}

static size_t physical_memory(void) {
  static _Atomic size_t cached;
  size_t size = atomic_load_explicit(&cached, memory_order_relaxed);
  if (size) return size;
  size = (size_t)sysconf(_SC_PHYS_PAGES) * os_page_size();
  atomic_store_explicit(&cached, size, memory_order_relaxed);
  return size;
}

bool os_memory_is_confined(size_t limit) { return limit < physical_memory(); }

size_t os_memory_limit(void) {
  size_t limit = physical_memory();
  char line[1024];
  FILE *groups = open_to_read("/proc/self/cgroup");
  if (!groups) return limit;
  while (fgets(line, sizeof line, groups)) {
    line[strcspn(line, "\n")] = '\0';
    char *group = strchr(line, '/');
    if (group && strncmp(line, "0::", 3) == 0)
      limit = shmemi_min(limit, lowest_limit_above("/sys/fs/cgroup", group, "memory.max"));
    else if (group && strstr(line, ":memory:"))
      limit = shmemi_min(
          limit, lowest_limit_above("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
  }
  fclose(groups);
  return limit;
}

size_t os_address_space_left(void) {
  size_t limit = soft_limit(RLIMIT_AS);
  size_t pages = read_number("/proc/self/statm");
  if (limit == SIZE_MAX || pages == SIZE_MAX) return limit;
  return limit - shmemi_min(limit, pages * os_page_size());
}

int os_shared_file(size_t size) {
  /* Checked first, since ftruncate would raise SIGXFSZ and kill the process. */
  if (size > soft_limit(RLIMIT_FSIZE))
    return fail_because(-1, "cannot share %s of memory; raise ulimit -f", SIZE_TEXT(size));
  std_fds_reserve();
  int file = memfd_create("slabshmem", MFD_CLOEXEC);
  std_fds_release();
  if (file >= 0 && ftruncate(file, (off_t)size) == 0) return file;
  note_cause("cannot create shared memory: %s%s", strerror(errno),
             errno == EMFILE ? "; raise ulimit -n" : "");
  if (file >= 0) close(file);
  return -1;
}

static void *map(void *address, size_t size, int protection, int flags, int file) {
  void *mapped = mmap(address, size, protection, flags | MAP_NORESERVE, file, 0);
  if (mapped != MAP_FAILED) return mapped;
  note_cause("cannot map %s of address space: %s; %s", SIZE_TEXT(size), strerror(errno),
             soft_limit(RLIMIT_AS) == SIZE_MAX ? "ask for less, or raise vm.max_map_count"
                                               : "raise ulimit -v");
  return NULL;
}

void *os_map_shared(int file, size_t size, size_t alignment, void *hint) {
  size_t padded = size + alignment;
  char *space = map(hint, padded, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  if (!space) return NULL;
  char *start = space + (-(uintptr_t)space & (alignment - 1));
  if (!map(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file)) {
    os_unmap(space, padded);
    return NULL;
  }
  char *end = start + shmemi_round_up(size, os_page_size());
  os_unmap(space, (size_t)(start - space));
  os_unmap(end, (size_t)(space + shmemi_round_up(padded, os_page_size()) - end));
  /* A core dump would fill in every page that was never touched. */
  madvise(start, size, MADV_DONTDUMP);
  return start;
}

void *os_map_private(size_t size) {
  return map(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

void os_unmap(void *address, size_t size) {
  if (address && size) munmap(address, size);
}

void os_discard(void *address, size_t size) {
  /* The kernel refuses where the program has locked the pages itself. */
  if (madvise(address, size, MADV_REMOVE) != 0) memset(address, 0, size);
}

/* A direct system call, since the sanitizers replace mlock with a function that does nothing. */
int os_lock(void *address, size_t size) {
  if (syscall(SYS_mlock, address, size) == 0) return SHMEMX_SUCCESS;
  size_t limit = soft_limit(RLIMIT_MEMLOCK);
  note_cause("cannot lock another %s of memory: %s; raise ulimit -l (now %s)", SIZE_TEXT(size),
             strerror(errno), limit == SIZE_MAX ? "unlimited" : SIZE_TEXT(limit));
  os_unlock(address, size);
  return SHMEMX_ERR_LOCK_LIMIT;
}

void os_unlock(void *address, size_t size) { syscall(SYS_munlock, address, size); }

typedef struct {
  void *(*run)(void *);
  void *argument;
} thread_start_t;

static _Thread_local bool is_our_thread;

static void *run_thread(void *allocated) {
  thread_start_t start = *(thread_start_t *)allocated;
  free(allocated);
  is_our_thread = true;
  return start.run(start.argument);
}

bool os_thread_is_ours(void) { return is_our_thread; }

bool os_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
  thread_start_t *start = os_calloc(1, sizeof *start);
  if (!start) return false;
  *start = (thread_start_t){run, argument};
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(thread, NULL, run_thread, start);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error) free(start);
  return !error || fail_because(false, "cannot start a thread: %s; raise ulimit -u or ulimit -v",
                                strerror(error));
}

void *os_calloc(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory) note_cause("no memory for the library's own records");
  return memory;
}
