#include "base/system/background.h"

#include <pthread.h>
#include <slabshmem/arch/portable.h>

#include "base/system/os.h"
#include "base/wait.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* not held while a task runs */
static pthread_cond_t changed; /* on the monotonic clock, from the first task on */
static background_task_t *tasks;
static background_task_t *running;
static pthread_t thread;
static enum { THREAD_NONE, THREAD_ALIVE, THREAD_ENDED } thread_state;

static void unlist(background_task_t *task) {
  background_task_t **link = &tasks;
  while (*link != task) link = &(*link)->next;
  *link = task->next;
  task->is_listed = false;
}

/* A background_schedule during the run lowers due_ns, and so is not lost. */
static void run_once(background_task_t *task) {
  running = task;
  task->due_ns = TASK_DONE;
  pthread_mutex_unlock(&lock);
  uint64_t delay = task->run(task->context);
  pthread_mutex_lock(&lock);
  if (delay != TASK_DONE) task->due_ns = shmemi_min(task->due_ns, clock_ns() + delay);
  running = NULL;
  if (task->is_listed && task->due_ns == TASK_DONE) unlist(task);
  pthread_cond_broadcast(&changed);
}

static void *run_tasks(void *unused) {
  pthread_mutex_lock(&lock);
  while (tasks) {
    background_task_t *first = tasks;
    for (background_task_t *task = first->next; task; task = task->next)
      if (task->due_ns < first->due_ns) first = task;
    struct timespec due = timespec_of(first->due_ns);
    if (first->due_ns <= clock_ns())
      run_once(first);
    else
      pthread_cond_timedwait(&changed, &lock, &due);
  }
  thread_state = THREAD_ENDED;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  return unused;
}

static void join_ended_thread(void) {
  if (thread_state != THREAD_ENDED) return;
  pthread_join(thread, NULL);
  thread_state = THREAD_NONE;
}

static void init_changed(void) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&changed, &attributes);
  pthread_condattr_destroy(&attributes);
}

bool background_schedule(background_task_t *task, uint64_t delay_ns) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, init_changed);
  uint64_t due = clock_ns() + delay_ns;
  pthread_mutex_lock(&lock);
  join_ended_thread();
  if (thread_state == THREAD_NONE && os_thread(&thread, "upkeep", run_tasks, NULL))
    thread_state = THREAD_ALIVE;
  bool has_thread = thread_state == THREAD_ALIVE;
  if (has_thread && !task->is_listed) {
    task->is_listed = true;
    task->due_ns = TASK_DONE;
    task->next = tasks;
    tasks = task;
  }
  if (has_thread && due < task->due_ns) {
    task->due_ns = due;
    pthread_cond_broadcast(&changed);
  }
  pthread_mutex_unlock(&lock);
  return has_thread;
}

/* After the last task the thread is joined, so that none outlives shmem_finalize. */
void background_cancel(background_task_t *task) {
  pthread_mutex_lock(&lock);
  if (task->is_listed) {
    unlist(task);
    pthread_cond_broadcast(&changed);
  }
  while (running == task || (!tasks && thread_state == THREAD_ALIVE))
    pthread_cond_wait(&changed, &lock);
  join_ended_thread();
  pthread_mutex_unlock(&lock);
}
