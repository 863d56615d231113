#include "base/system/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/std_fds.h"
#include "base/system/main_exit.h"

/* Fields of a thread's stat file, numbered as in proc(5), and the kernel's PF_IO_WORKER. */
enum { STAT_STATE = 3, STAT_FLAGS = 9, STAT_START_TIME = 22, FLAG_IO_WORKER = 0x10 };
enum { MOST_ADOPTED = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static thread_t adopted[MOST_ADOPTED];

bool thread_read(pid_t id, const char *file, char *text, size_t capacity) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/%s", (int)id, file);
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  ssize_t size = read(fd, text, capacity - 1);
  close(fd);
  if (size > 0) text[size] = '\0';
  return size > 0;
}

/* The name before the state may hold spaces and brackets. */
static const char *stat_field(const char *stat, int number) {
  const char *at = strrchr(stat, ')');
  for (int field = STAT_STATE; at && field <= number; field++) at = strchr(at + 1, ' ');
  return at ? at + 1 : "";
}

bool thread_walk_begin(thread_walk_t *walk) {
  *walk = (thread_walk_t){open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  return walk->folder >= 0;
}

/* 0 at the end. */
static pid_t next_id(thread_walk_t *walk) {
  for (;;) {
    if (walk->at == walk->size) {
      long size = syscall(SYS_getdents64, walk->folder, walk->entries, sizeof walk->entries);
      walk->has_missed |= size < 0;
      if (size <= 0) return 0;
      walk->at = 0;
      walk->size = (size_t)size;
    }
    const struct dirent64 *entry = (const void *)(walk->entries + walk->at);
    long id = strtol(entry->d_name, NULL, 10);
    walk->at += entry->d_reclen;
    if (id > 0 && id != syscall(SYS_gettid)) return (pid_t)id;
  }
}

bool thread_walk_next(thread_walk_t *walk, thread_t *thread) {
  char stat[512];
  for (pid_t id; (id = next_id(walk));) {
    if (!thread_read(id, "stat", stat, sizeof stat)) {
      walk->has_missed = true;
    } else if (*stat_field(stat, STAT_STATE) != 'Z' &&
               !(strtoul(stat_field(stat, STAT_FLAGS), NULL, 10) & FLAG_IO_WORKER)) {
      const char *name = strchr(stat, '(') + 1;
      *thread = (thread_t){id, strtoull(stat_field(stat, STAT_START_TIME), NULL, 10)};
      snprintf(thread->name, sizeof thread->name, "%.*s", (int)(strrchr(stat, ')') - name), name);
      return true;
    }
  }
  return false;
}

void thread_walk_end(thread_walk_t *walk) { close(walk->folder); }

static bool is_helper(thread_t thread) {
  bool is_adopted = false;
  pthread_mutex_lock(&lock);
  for (int i = 0; i < MOST_ADOPTED; i++)
    is_adopted |= adopted[i].id == thread.id && adopted[i].start_time == thread.start_time;
  pthread_mutex_unlock(&lock);
  return is_adopted || strncmp(thread.name, HELPER_PREFIX, strlen(HELPER_PREFIX)) == 0;
}

bool threads_program_has_others(void) {
  thread_walk_t walk;
  bool has_others = true;
  std_fds_reserve();
  if (thread_walk_begin(&walk)) {
    has_others = false;
    for (thread_t thread; !has_others && thread_walk_next(&walk, &thread);)
      has_others = !is_helper(thread);
    has_others |= walk.has_missed;
    thread_walk_end(&walk);
  }
  std_fds_release();
  return has_others;
}

static bool has_ucx_name(thread_t thread) { return strcmp(thread.name, "async") == 0; }

/* If the caller is the program's only thread, all others are helpers afterwards. If not, a new one
 * may be the program's, and only names tell them apart: the inherited one, or the one UCX gives. */
adoption_t threads_begin_adoption(void) {
  adoption_t adoption = {!threads_program_has_others()};
  thread_walk_t walk;
  if (adoption.was_alone) return adoption;
  if (thread_walk_begin(&walk)) {
    for (thread_t thread; thread_walk_next(&walk, &thread);)
      adoption.had_ucx_name |= has_ucx_name(thread);
    thread_walk_end(&walk);
  }
  if (prctl(PR_GET_NAME, adoption.name) == 0) prctl(PR_SET_NAME, HELPER_PREFIX "helper]");
  return adoption;
}

/* A new entry replaces the oldest, which is usually a thread of an earlier job. */
static void adopt(thread_t thread) {
  static unsigned next;
  pthread_mutex_lock(&lock);
  adopted[next++ % MOST_ADOPTED] = thread;
  pthread_mutex_unlock(&lock);
}

void threads_end_adoption(adoption_t adoption) {
  thread_walk_t walk;
  if (thread_walk_begin(&walk)) {
    for (thread_t thread; thread_walk_next(&walk, &thread);)
      if (!is_helper(thread) &&
          (adoption.was_alone || (has_ucx_name(thread) && !adoption.had_ucx_name)))
        adopt(thread);
    thread_walk_end(&walk);
  }
  if (adoption.name[0]) prctl(PR_SET_NAME, adoption.name);
  main_exit_watch();
}
