#include "base/chores.h"

#include <pthread.h>
#include <slabshmem/arch/portable.h>
#include <time.h>

#include "base/os.h"
#include "base/wait.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* not held while a chore runs */
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static chore_t *chores;
static chore_t *running;
static pthread_t thread;
static enum { THREAD_NONE, THREAD_ALIVE, THREAD_ENDED } thread_state;

static void unlist(chore_t *chore) {
  chore_t **link = &chores;
  while (*link != chore) link = &(*link)->next;
  *link = chore->next;
  chore->is_listed = false;
}

/* A chore_schedule during the run lowers due_ns, and so is not lost. */
static void run_once(chore_t *chore) {
  running = chore;
  chore->due_ns = CHORE_DONE;
  pthread_mutex_unlock(&lock);
  uint64_t delay = chore->run(chore->context);
  pthread_mutex_lock(&lock);
  if (delay != CHORE_DONE) chore->due_ns = shmemi_min(chore->due_ns, clock_ns() + delay);
  running = NULL;
  if (chore->is_listed && chore->due_ns == CHORE_DONE) unlist(chore);
  pthread_cond_broadcast(&changed);
}

static void *run_chores(void *unused) {
  pthread_mutex_lock(&lock);
  while (chores) {
    chore_t *first = chores;
    for (chore_t *chore = first->next; chore; chore = chore->next)
      if (chore->due_ns < first->due_ns) first = chore;
    struct timespec due = {(time_t)(first->due_ns / 1000000000U),
                           (long)(first->due_ns % 1000000000U)};
    if (first->due_ns <= clock_ns())
      run_once(first);
    else
      pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &due);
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

bool chore_schedule(chore_t *chore, uint64_t delay_ns) {
  uint64_t due = clock_ns() + delay_ns;
  pthread_mutex_lock(&lock);
  join_ended_thread();
  if (thread_state == THREAD_NONE && os_thread(&thread, run_chores, NULL))
    thread_state = THREAD_ALIVE;
  bool has_thread = thread_state == THREAD_ALIVE;
  if (has_thread && !chore->is_listed) {
    chore->is_listed = true;
    chore->due_ns = CHORE_DONE;
    chore->next = chores;
    chores = chore;
  }
  if (has_thread && due < chore->due_ns) {
    chore->due_ns = due;
    pthread_cond_broadcast(&changed);
  }
  pthread_mutex_unlock(&lock);
  return has_thread;
}

/* After the last chore the thread is joined, so that none outlives shmem_finalize. */
void chore_cancel(chore_t *chore) {
  pthread_mutex_lock(&lock);
  if (chore->is_listed) {
    unlist(chore);
    pthread_cond_broadcast(&changed);
  }
  while (running == chore || (!chores && thread_state == THREAD_ALIVE))
    pthread_cond_wait(&changed, &lock);
  join_ended_thread();
  pthread_mutex_unlock(&lock);
}
