#include "base/system/os.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <shmemx.h>
#include <slabshmem/arch/portable.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/std_fds.h"
#include "base/system/main_exit.h"
#include "base/system/threads.h"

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

/* The number that follows the label on the first line that starts with it, or SIZE_MAX. */
static size_t read_number(const char *path, const char *label) {
  char line[128];
  size_t number = SIZE_MAX;
  FILE *file = open_to_read(path);
  if (!file) return SIZE_MAX;
  while (fgets(line, sizeof line, file)) {
    if (strncmp(line, label, strlen(label)) != 0) continue;
    char *end;
    size_t found = strtoull(line + strlen(label), &end, 10);
    if (end != line + strlen(label)) number = found;
    break;
  }
  fclose(file);
  return number;
}

/* Where one version of cgroups keeps a group's figures. The last two are labels in memory.stat. */
typedef struct {
  const char *mount, *limit, *usage, *active_cache, *inactive_cache;
} cgroup_files_t;

static const cgroup_files_t CGROUP_V1 = {"/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                         "memory.usage_in_bytes", "total_active_file ",
                                         "total_inactive_file "};
static const cgroup_files_t CGROUP_V2 = {"/sys/fs/cgroup", "memory.max", "memory.current",
                                         "active_file ", "inactive_file "};

static size_t read_of_group(const cgroup_files_t *files, const char *group, const char *file,
                            const char *label, size_t if_missing) {
  char path[2048];
  snprintf(path, sizeof path, "%s%s/%s", files->mount, group, file);
  size_t number = read_number(path, label);
  return number == SIZE_MAX ? if_missing : number;
}

static size_t group_limit(const cgroup_files_t *files, const char *group) {
  return read_of_group(files, group, files->limit, "", SIZE_MAX);
}

static size_t group_available(const cgroup_files_t *files, const char *group) {
  size_t limit = group_limit(files, group);
  if (!os_memory_is_confined(limit)) return SIZE_MAX;
  limit += read_of_group(files, group, "memory.stat", files->active_cache, 0) +
           read_of_group(files, group, "memory.stat", files->inactive_cache, 0);
  return limit - shmemi_min(limit, read_of_group(files, group, files->usage, "", 0));
}

/* A cgroup's limit applies to all groups below it, so every ancestor is read. In a container some
 * of them may be missing. */
static size_t lowest_of_groups(size_t (*figure)(const cgroup_files_t *files, const char *group)) {
  size_t lowest = SIZE_MAX;
  char line[1024];
  FILE *groups = open_to_read("/proc/self/cgroup");
  if (!groups) return lowest;
  while (fgets(line, sizeof line, groups)) {
    line[strcspn(line, "\n")] = '\0';
    char *group = strchr(line, '/');
    bool is_v2 = strncmp(line, "0::", 3) == 0;
    if (!group || (!is_v2 && !strstr(line, ":memory:"))) continue;
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
      *cut = '\0';
      lowest = shmemi_min(lowest, figure(is_v2 ? &CGROUP_V2 : &CGROUP_V1, group));
    }
  }
  fclose(groups);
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
  return shmemi_min(physical_memory(), lowest_of_groups(group_limit));
}

size_t os_memory_available(void) {
  size_t kib = read_number("/proc/meminfo", "MemAvailable:");
  return shmemi_min(kib == SIZE_MAX ? kib : kib << 10, lowest_of_groups(group_available));
}

size_t os_address_space_left(void) {
  size_t limit = soft_limit(RLIMIT_AS);
  size_t pages = read_number("/proc/self/statm", "");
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

static void *map(void *address, size_t size, int protection, int flags, int file, size_t offset) {
  void *mapped = mmap(address, size, protection, flags | MAP_NORESERVE, file, (off_t)offset);
  if (mapped != MAP_FAILED) return mapped;
  note_cause("cannot map %s of address space: %s; %s", SIZE_TEXT(size), strerror(errno),
             soft_limit(RLIMIT_AS) == SIZE_MAX ? "ask for less, or raise vm.max_map_count"
                                               : "raise ulimit -v");
  return NULL;
}

void *os_map_shared(int file, size_t size, size_t alignment, void *hint) {
  size_t padded = size + alignment;
  char *space = map(hint, padded, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (!space) return NULL;
  char *start = space + (-(uintptr_t)space & (alignment - 1));
  if (!map(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0)) {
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

/* ftruncate could take back what another process has just added. */
void *os_map_growing(int file, size_t offset, size_t size) {
  if (offset + size > soft_limit(RLIMIT_FSIZE))
    return fail_because(NULL, "cannot share %s of memory; raise ulimit -f",
                        SIZE_TEXT(offset + size));
  while (fallocate(file, 0, (off_t)(offset + size - 1), 1) != 0)
    if (errno != EINTR)
      return fail_because(NULL, "cannot add to shared memory: %s", strerror(errno));
  void *start = map(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
  if (start) madvise(start, size, MADV_DONTDUMP);
  return start;
}

void *os_map_private(size_t size) {
  return map(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void os_unmap(void *address, size_t size) {
  if (address && size) munmap(address, size);
}

void os_discard(void *address, size_t size) {
  /* The kernel refuses where the program has locked the pages itself. */
  if (madvise(address, size, MADV_REMOVE) != 0) memset(address, 0, size);
}

bool os_is_writable(const void *address, size_t size) {
  enum { POPULATE_WRITE = 23 }; /* older headers lack the name */
  size_t lead = (uintptr_t)address % os_page_size();
  return madvise((char *)address - lead, lead + size, POPULATE_WRITE) == 0 ||
         madvise(NULL, 0, POPULATE_WRITE) != 0;
}

/* The folder alone says nothing: a kernel with RDMA has it even without a card. */
static bool finds_rdma_device(void) {
  glob_t found;
  std_fds_reserve();
  bool has_verbs = glob("/dev/infiniband/uverbs*", GLOB_NOSORT, NULL, &found) == 0;
  std_fds_release();
  if (has_verbs) globfree(&found);
  return has_verbs || access("/dev/cxi0", F_OK) == 0;
}

bool os_has_rdma_device(void) {
  enum { UNKNOWN, ABSENT, PRESENT };
  static atomic_int answer;
  if (answer == UNKNOWN) answer = finds_rdma_device() ? PRESENT : ABSENT;
  return answer == PRESENT;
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
  char name[16];
  void *(*run)(void *);
  void *argument;
} thread_start_t;

static _Thread_local bool is_our_thread;

static void *run_thread(void *allocated) {
  thread_start_t start = *(thread_start_t *)allocated;
  free(allocated);
  is_our_thread = true;
  prctl(PR_SET_NAME, start.name);
  return start.run(start.argument);
}

bool os_thread_is_ours(void) { return is_our_thread; }

void os_block_signals(sigset_t *before) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, before);
}

bool os_thread(pthread_t *thread, const char *role, void *(*run)(void *), void *argument) {
  thread_start_t *start = os_calloc(1, sizeof *start);
  if (!start) return false;
  *start = (thread_start_t){"", run, argument};
  snprintf(start->name, sizeof start->name, HELPER_PREFIX "%.7s]", role);
  sigset_t before;
  os_block_signals(&before);
  int error = pthread_create(thread, NULL, run_thread, start);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error)
    free(start);
  else
    main_exit_watch();
  return !error || fail_because(false, "cannot start a thread: %s; raise ulimit -u or ulimit -v",
                                strerror(error));
}

/* A debugger hears even of a signal that is ignored. */
void os_stop_in_debugger(void) {
  static atomic_bool has_stopped; /* two threads would restore each other's handler */
  struct sigaction before;
  sigset_t trap;
  sigset_t blocked;
  if (atomic_exchange(&has_stopped, true)) return;
  sigemptyset(&trap);
  sigaddset(&trap, SIGTRAP);
  sigaction(SIGTRAP, &(struct sigaction){.sa_handler = SIG_IGN}, &before);
  pthread_sigmask(SIG_UNBLOCK, &trap, &blocked);
  raise(SIGTRAP);
  pthread_sigmask(SIG_SETMASK, &blocked, NULL);
  sigaction(SIGTRAP, &before, NULL);
}

void *os_calloc(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory) note_cause("no memory for the library's own records");
  return memory;
}
