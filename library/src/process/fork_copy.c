/* The parent copies the variables just before the fork, and the child moves the copy into place.
 *
 * The oldest fork handlers run last before the fork and first after it, so ours are registered
 * before any other. After dlopen it is too late for that, and the C library's own code runs earlier
 * in any case. Neither may reach the parent's variables, so the child inherits no mapping of them.
 * If one is touched, the fault moves the copy into place. */
#include "process/fork_copy.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <shmem.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/std_fds.h"
#include "process/fork_stack.h"
#include "process/static_file.h"

/* All that the child needs before it has variables. With the static archive, this file's own
 * variables and the table through which it calls the C library are among those that are missing. */
typedef struct {
  bool is_taken;
  mapping_list_t copies;
  size_t missing; /* so many of them are not yet in place */
  bool is_incomplete;
  mapping_list_t stack;
  long (*syscall)(long number, ...);
} snapshot_t;

static _Thread_local snapshot_t snapshot;

static atomic_uint forks;

/* What the program had set, under the static file's lock. */
static struct sigaction program_action;
static sigset_t program_mask;
static stack_t program_signal_stack;

unsigned fork_count(void) { return atomic_load_explicit(&forks, memory_order_relaxed); }

__attribute__((no_sanitize("address", "thread"))) static void move_copies_into_place(void) {
  static const char FAILURE[] =
      "slabshmem: fork: no memory for the child's copy of the variables\n";
  for (; snapshot.missing > 0 && !snapshot.is_incomplete; snapshot.missing--) {
    const mapping_t *mapping = &snapshot.copies.items[snapshot.missing - 1];
    snapshot.is_incomplete =
        snapshot.syscall(SYS_mremap, mapping->copy, mapping->size, mapping->size,
                         (long)(MREMAP_MAYMOVE | MREMAP_FIXED), mapping->base) == -1;
  }
  if (!snapshot.is_incomplete) return;
  snapshot.syscall(SYS_write, STDERR_FILENO, FAILURE, sizeof FAILURE - 1);
  snapshot.syscall(SYS_exit_group, 1);
}

static void pass_on_fault(int signal, siginfo_t *info, void *context) {
  if ((uintptr_t)program_action.sa_handler <= (uintptr_t)SIG_IGN) {
    /* A fault happens again on return, and a signal must be sent again. */
    sigaction(SIGSEGV, &program_action, NULL);
    if (info->si_code <= 0) raise(signal);
  } else if (program_action.sa_flags & SA_SIGINFO) {
    program_action.sa_sigaction(signal, info, context);
  } else {
    program_action.sa_handler(signal);
  }
}

__attribute__((no_sanitize("address", "thread"))) static void on_fault(int signal, siginfo_t *info,
                                                                       void *context) {
  for (size_t i = 0; i < snapshot.missing && info->si_code == SEGV_MAPERR; i++) {
    const mapping_t *mapping = &snapshot.copies.items[i];
    if ((uintptr_t)info->si_addr - (uintptr_t)mapping->base >= mapping->size) continue;
    move_copies_into_place();
    return;
  }
  pass_on_fault(signal, info, context);
}

static bool has_static_signal_stack(void) {
  return !(program_signal_stack.ss_flags & (SS_DISABLE | SS_ONSTACK)) &&
         executable_holds(program_signal_stack.ss_sp);
}

static void catch_faults(void) {
  sigaltstack(NULL, &program_signal_stack);
  if (has_static_signal_stack()) sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  sigaction(SIGSEGV, NULL, &program_action);
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  action.sa_mask = program_action.sa_mask;
  sigaction(SIGSEGV, &action, NULL);
}

static void stop_catching_faults(void) {
  struct sigaction current;
  sigaction(SIGSEGV, NULL, &current);
  if (current.sa_sigaction == on_fault) sigaction(SIGSEGV, &program_action, NULL);
  if (has_static_signal_stack()) sigaltstack(&program_signal_stack, NULL);
}

/* With no descriptor left to read /proc, the child gets variables without page protections. */
static void list_whole_ranges(mapping_list_t *list) {
  const executable_t *program = executable();
  list->count = 0;
  for (int i = 0; i < program->range_count; i++)
    if (program->ranges[i].kind == RANGE_VARIABLES)
      list->items[list->count++] = (mapping_t){program->ranges[i].base, program->ranges[i].size,
                                               PROT_READ | PROT_WRITE, true, static_file.inode};
}

static void copy_variables(void) {
  mapping_list_t *list = &snapshot.copies;
  std_fds_reserve();
  if (mappings_list(list, static_file.first, static_file.first + static_file.span) && list->items)
    list_whole_ranges(list);
  std_fds_release();
  snapshot.is_incomplete = !list->items;
  for (size_t i = 0; list->items && i < list->count; i++) {
    mapping_t mapping = list->items[i];
    if (!static_file_backs(&mapping)) continue;
    mapping.copy = static_file_copy(&mapping);
    snapshot.is_incomplete |=
        !mapping.copy || syscall(SYS_mprotect, mapping.copy, mapping.size, mapping.protection) != 0;
    syscall(SYS_madvise, mapping.base, mapping.size, MADV_DONTFORK);
    list->items[snapshot.missing++] = mapping;
  }
}

/* Signals wait until the end: a handler might fork, or use a variable that is not there yet. */
static void before_fork(void) {
  int saved_errno = errno;
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_mutex_lock(&static_file.lock);
  program_mask = before;
  atomic_fetch_add_explicit(&forks, 1, memory_order_relaxed);
  snapshot = (snapshot_t){static_file.contents != NULL, .syscall = syscall};
  if (snapshot.is_taken) {
    catch_faults();
    fork_stack_detach(&snapshot.stack, &snapshot);
    copy_variables();
  }
  errno = saved_errno;
}

static void finish_fork(void) {
  sigset_t mask = program_mask;
  if (snapshot.is_taken) stop_catching_faults();
  mappings_free(&snapshot.copies);
  pthread_mutex_unlock(&static_file.lock);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void after_fork_in_parent(void) {
  int saved_errno = errno;
  for (; snapshot.missing > 0; snapshot.missing--) {
    const mapping_t *mapping = &snapshot.copies.items[snapshot.missing - 1];
    /* A fork that runs no handlers, as _Fork, needs the mapping to get as far as its exec. */
    syscall(SYS_madvise, mapping->base, mapping->size, MADV_DOFORK);
    mapping_destroy(mapping->copy, mapping->size);
  }
  fork_stack_reattach(&snapshot.stack);
  finish_fork();
  errno = saved_errno;
}

static void after_fork_in_child(void) {
  move_copies_into_place();
  fork_stack_forget(&snapshot.stack);
  if (snapshot.is_taken) static_file_close();
  finish_fork();
}

__attribute__((constructor(101))) static void register_handlers(void) {
  static atomic_bool is_done;
  if (!atomic_exchange_explicit(&is_done, true, memory_order_relaxed))
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* glibc's pthread_atfork is linked into each caller, and calls this. So it sees even a call that
 * comes before the library's constructors. */
SHMEMI_EXPORT __attribute__((weak)) int __register_atfork(void (*prepare)(void),
                                                          void (*parent)(void), void (*child)(void),
                                                          void *object) {
  __typeof__(__register_atfork) *next;
  void *symbol = dlsym(RTLD_NEXT, "__register_atfork");
  memcpy(&next, &symbol, sizeof symbol);
  register_handlers();
  return next ? next(prepare, parent, child, object) : ENOMEM;
}
