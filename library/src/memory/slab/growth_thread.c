#include "memory/slab/growth_thread.h"

#include "base/system/os.h"
#include "memory/slab/peers.h"

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static growing_t *slabs;

static pthread_mutex_t life_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t thread;
static atomic_int users;

/* A kernel cannot wake a thread, so it polls: often after a request, and then ever less. */
static void *run(void *unused) {
  static const progress_t no_progress;
  pthread_setname_np(pthread_self(), "shmem-growth");
  wait_mark_background();
  for (waiter_t waiter = {&no_progress}; atomic_load_explicit(&users, memory_order_relaxed);) {
    bool has_served = peers_serve();
    pthread_mutex_lock(&list_lock);
    for (growing_t *slab = slabs; slab; slab = slab->next) has_served |= growing_serve(slab);
    pthread_mutex_unlock(&list_lock);
    if (has_served) waiter.since_ns = 0;
    wait_idle(&waiter);
  }
  return unused;
}

int growth_thread_hold(void) {
  pthread_mutex_lock(&life_lock);
  bool is_running = users++ || os_thread(&thread, "growth", run, NULL);
  if (!is_running) users--;
  pthread_mutex_unlock(&life_lock);
  return is_running ? SHMEMX_SUCCESS : SHMEMX_ERR_SYSTEM;
}

int growth_thread_add(growing_t *slab) {
  int status = growth_thread_hold();
  if (status) return status;
  pthread_mutex_lock(&list_lock);
  slab->next = slabs;
  slabs = slab;
  pthread_mutex_unlock(&list_lock);
  return SHMEMX_SUCCESS;
}

void growth_thread_remove(growing_t *slab) {
  pthread_mutex_lock(&list_lock);
  growing_t **link = &slabs;
  while (*link != slab) link = &(*link)->next;
  *link = slab->next;
  pthread_mutex_unlock(&list_lock);
}

void growth_thread_release(void) {
  pthread_mutex_lock(&life_lock);
  if (!--users) pthread_join(thread, NULL);
  pthread_mutex_unlock(&life_lock);
}
