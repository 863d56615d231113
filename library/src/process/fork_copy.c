/* The parent copies the variables just before the fork, and the child moves the copy into place.
 *
 * Fork handlers that are older than ours run earlier in the child, and must not reach the parent's
 * variables. So the child inherits no mapping of them at all. If such a handler touches one, the
 * fault moves the copy into place, and the handler goes on. */
#include "process/fork_copy.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os.h"

/* All that the child needs before it has variables. With the static archive, this file's own
 * variables and the table through which it calls the C library are among those that are missing. */
typedef struct {
  bool is_taken;
  int count; /* of the copies that are not yet in place */
  struct {
    char *base;
    void *copy;
    size_t size;
  } ranges[MOST_STATIC_RANGES];
  long (*syscall)(long number, ...);
} snapshot_t;

static _Thread_local snapshot_t snapshot;

static static_file_t *file;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* one fork at a time */
static struct sigaction program_action;
static sigset_t program_mask;

__attribute__((no_sanitize("address", "thread"))) static void move_copies_into_place(void) {
  static const char FAILURE[] =
      "slabshmem: fork: no memory for the child's copy of the variables\n";
  for (; snapshot.count > 0; snapshot.count--) {
    int i = snapshot.count - 1;
    size_t size = snapshot.ranges[i].size;
    if (snapshot.ranges[i].copy &&
        snapshot.syscall(SYS_mremap, snapshot.ranges[i].copy, size, size,
                         (long)(MREMAP_MAYMOVE | MREMAP_FIXED), snapshot.ranges[i].base) != -1)
      continue;
    snapshot.syscall(SYS_write, STDERR_FILENO, FAILURE, sizeof FAILURE - 1);
    snapshot.syscall(SYS_exit_group, 1);
  }
}

__attribute__((no_sanitize("address", "thread"))) static void on_fault(int signal, siginfo_t *info,
                                                                       void *context) {
  (void)context;
  for (int i = 0; i < snapshot.count && info->si_code == SEGV_MAPERR; i++) {
    if ((uintptr_t)info->si_addr - (uintptr_t)snapshot.ranges[i].base >= snapshot.ranges[i].size)
      continue;
    move_copies_into_place();
    return;
  }
  /* It is the program's own. A fault happens again on return, and a signal must be sent again. */
  sigaction(SIGSEGV, &program_action, NULL);
  if (info->si_code <= 0) raise(signal);
}

static void catch_faults(void) {
  sigset_t faults;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  pthread_sigmask(SIG_UNBLOCK, &faults, &program_mask);
  sigaction(SIGSEGV, NULL, &program_action);
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGSEGV, &action, NULL);
}

static void stop_catching_faults(void) {
  struct sigaction current;
  sigaction(SIGSEGV, NULL, &current);
  if (current.sa_sigaction == on_fault) sigaction(SIGSEGV, &program_action, NULL);
  if (sigismember(&program_mask, SIGSEGV)) pthread_sigmask(SIG_BLOCK, &program_mask, NULL);
}

static void before_fork(void) {
  if (!file->is_mapped) return;
  int saved_errno = errno;
  const executable_t *program = executable();
  pthread_mutex_lock(&lock);
  catch_faults();
  snapshot = (snapshot_t){.is_taken = true, .syscall = syscall};
  for (int i = 0; i < program->range_count; i++) {
    const static_range_t *range = &program->ranges[i];
    if (range->kind != RANGE_VARIABLES) continue;
    snapshot.ranges[snapshot.count].base = range->base;
    snapshot.ranges[snapshot.count].size = range->size;
    snapshot.ranges[snapshot.count++].copy = static_file_copy(file, range);
    madvise(range->base, range->size, MADV_DONTFORK);
  }
  errno = saved_errno;
}

static void finish_fork(void) {
  snapshot.is_taken = false;
  stop_catching_faults();
  pthread_mutex_unlock(&lock);
}

static void after_fork_in_parent(void) {
  if (!snapshot.is_taken) return;
  for (; snapshot.count > 0; snapshot.count--) {
    int i = snapshot.count - 1;
    /* A fork that runs no handlers, as _Fork, needs the mapping to get as far as its exec. */
    madvise(snapshot.ranges[i].base, snapshot.ranges[i].size, MADV_DOFORK);
    os_unmap(snapshot.ranges[i].copy, snapshot.ranges[i].size);
  }
  finish_fork();
}

static void after_fork_in_child(void) {
  if (!snapshot.is_taken) return;
  move_copies_into_place();
  if (static_file_is_open(file)) close(file->fd);
  file->is_mapped = false;
  finish_fork();
}

void fork_copy_register(static_file_t *static_file) {
  file = static_file;
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
