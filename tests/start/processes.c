#include "processes.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SHARE_BYTES = 4096 };

static struct {
  pthread_barrier_t barrier;
  char shares[MOST_PROCESSES][SHARE_BYTES];
} * common;

static int own_index, process_count;
static int real_stderr;
static off_t already_read;

static void show_stderr(void) {
  char text[8192];
  ssize_t size = pread(STDERR_FILENO, text, sizeof text, 0);
  dprintf(real_stderr, "%.*s", size > 0 ? (int)size : 0, text);
}

bool has_printed(const char *words) {
  char text[8192] = "";
  ssize_t size = pread(STDERR_FILENO, text, sizeof text - 1, already_read);
  if (size <= 0 || !strstr(text, words)) return false;
  already_read += size;
  return true;
}

/* The others would wait for it in meet_processes. */
static void on_child_end(int signal, siginfo_t *child, void *context) {
  (void)signal, (void)context;
  if (child->si_code != CLD_EXITED || child->si_status) _exit(3);
}

int fork_processes(int count) {
  pthread_barrierattr_t shared;
  common = mmap(NULL, sizeof *common, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK_NE((void *)common, MAP_FAILED);
  pthread_barrierattr_init(&shared);
  pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&common->barrier, &shared, (unsigned)count);
  sigaction(SIGCHLD,
            &(struct sigaction){.sa_sigaction = on_child_end, .sa_flags = SA_SIGINFO | SA_RESTART},
            NULL);
  npes = process_count = count;
  for (int index = 1; index < count && !own_index; index++)
    if (fork() == 0) me = own_index = index;
  if (own_index) prctl(PR_SET_PDEATHSIG, SIGKILL);
  real_stderr = dup(STDERR_FILENO);
  dup2(memfd_create("stderr", 0), STDERR_FILENO);
  atexit(show_stderr);
  return own_index;
}

void join_processes(void) {
  if (own_index) exit(0);
  for (int i = 1; i < process_count; i++) {
    int status = -1;
    wait(&status);
    CHECK_EQ(status, 0);
  }
}

void meet_processes(void) { pthread_barrier_wait(&common->barrier); }

int gather_processes(void *context, const void *own, void *all, size_t size) {
  (void)context;
  CHECK_LE(size, (size_t)SHARE_BYTES);
  memcpy(common->shares[own_index], own, size);
  meet_processes();
  for (int i = 0; i < process_count; i++) memcpy((char *)all + i * size, common->shares[i], size);
  meet_processes();
  return 0;
}

shmemx_uniqueid_t share_new_id(int maker) {
  shmemx_uniqueid_t own = {0};
  shmemx_uniqueid_t all[MOST_PROCESSES];
  if (own_index == maker) CHECK_EQ(shmemx_get_uniqueid(&own), 0);
  gather_processes(NULL, &own, all, sizeof own);
  return all[maker];
}

void use_and_finalize(int pe, int count) {
  static int from_left;
  int level;
  CHECK_EQ(shmem_my_pe(), pe);
  CHECK_EQ(shmem_n_pes(), count);
  shmem_query_thread(&level);
  CHECK_EQ(level, SHMEM_THREAD_MULTIPLE);

  int *sum = shmem_calloc(1, sizeof *sum);
  for (int other = 0; other < count; other++) shmem_int_atomic_add(sum, pe + 1, other);
  shmem_int_p(&from_left, pe + 100, (pe + 1) % count);
  shmem_barrier_all();
  CHECK_EQ(*sum, count * (count + 1) / 2);
  CHECK_EQ(from_left, (pe + count - 1) % count + 100);
  from_left = 0;
  shmem_finalize();
}

int count_open_files(void) {
  int count = 0;
  DIR *files = opendir("/proc/self/fd");
  CHECK(files);
  while (readdir(files)) count++;
  closedir(files);
  return count;
}
