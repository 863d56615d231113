#include "rma/batch.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>

#include "base/chores.h"

enum {
  DEPTH = 16, /* about as many misses as a core can have under way */
  MOST_BATCHES = 64,
  LONGEST_DELAY_NS = 4000000,
  IDLE_RUNS = 25, /* the chore stays this long after the last batch, in case another opens */
  PUT = UINT8_MAX,
  SEVERAL_THREADS = 1
};

typedef struct {
  alignas(64) char *target;
  atomic_kind_t kind; /* for a put, op is PUT and width is its size */
  union {
    uint64_t value;
    char bytes[LARGEST_BATCHED_PUT];
  };
} operation_t;

struct batch {
  /* The thread whose operations it holds, or SEVERAL_THREADS. All threads read this often, so it
   * has a cache line of its own. */
  alignas(64) _Atomic uintptr_t author;
  alignas(64) atomic_bool is_locked;
  bool is_open;
  unsigned next;     /* the place in the ring for the next operation */
  atomic_uint count; /* of operations before that place, which are still to be applied */
  operation_t ring[DEPTH];
};

/* Batches are never freed, so a thread may apply one while another closes it. */
static batch_t batches[MOST_BATCHES];
static _Atomic uint64_t open_batches; /* a bit for each */

static uint64_t apply_left_overs(void *unused);

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static chore_t chore = {apply_left_overs};
static int chore_runs_left;

static inline void lock(batch_t *batch) {
  while (atomic_exchange_explicit(&batch->is_locked, true, memory_order_acquire)) sched_yield();
}

static inline void unlock(batch_t *batch) {
  atomic_store_explicit(&batch->is_locked, false, memory_order_release);
}

ALWAYS_INLINE void apply(const operation_t *operation) {
  atomic_kind_t kind = operation->kind;
  if (kind.op == PUT)
    copy_once(operation->target, operation->bytes, kind.width);
  else
    shmemi_atomic_apply(operation->target, (atomic_t){operation->value, 0, kind.op, kind.width});
}

static void apply_ring(batch_t *batch) {
  for (unsigned age = atomic_load_explicit(&batch->count, memory_order_relaxed); age; age--)
    apply(&batch->ring[(batch->next - age) % DEPTH]);
  atomic_store_explicit(&batch->count, 0, memory_order_release);
}

/* Locks the batch, and returns the place for a new operation. */
ALWAYS_INLINE operation_t *begin_add(batch_t *batch, char *target, atomic_kind_t kind) {
  __builtin_prefetch(target, 1);
  uintptr_t self = (uintptr_t)pthread_self();
  lock(batch);
  unsigned count = atomic_load_explicit(&batch->count, memory_order_relaxed);
  if (__builtin_expect(atomic_load_explicit(&batch->author, memory_order_relaxed) != self, 0))
    atomic_store_explicit(&batch->author, count ? SEVERAL_THREADS : self, memory_order_release);
  operation_t *operation = &batch->ring[batch->next++ % DEPTH];
  if (count == DEPTH)
    apply(operation);
  else
    atomic_store_explicit(&batch->count, count + 1, memory_order_release);
  operation->target = target;
  operation->kind = kind;
  return operation;
}

ALWAYS_INLINE void end_add(batch_t *batch) {
  if (__builtin_expect(!batch->is_open, 0)) apply_ring(batch);
  unlock(batch);
}

void batch_put(batch_t *batch, char *target, const void *source, size_t size) {
  SHMEMI_ASSERT(size && size <= LARGEST_BATCHED_PUT);
  if (size > sizeof(uint64_t)) __builtin_prefetch(target + size - 1, 1);
  copy_once(begin_add(batch, target, (atomic_kind_t){PUT, (uint8_t)size})->bytes, source, size);
  end_add(batch);
}

void batch_atomic(batch_t *batch, char *target, uint64_t value, atomic_kind_t kind) {
  begin_add(batch, target, kind)->value = value;
  end_add(batch);
}

static void apply_batch(batch_t *batch) {
  if (!atomic_load_explicit(&batch->count, memory_order_acquire)) return;
  lock(batch);
  apply_ring(batch);
  unlock(batch);
}

static uint64_t load_open_batches(void) {
  return atomic_load_explicit(&open_batches, memory_order_acquire);
}

void batches_apply_own(const batch_t *also) {
  uintptr_t self = (uintptr_t)pthread_self();
  for (uint64_t open = load_open_batches(); open; open &= open - 1) {
    batch_t *batch = &batches[shmemi_lowest_bit(open)];
    uintptr_t author = atomic_load_explicit(&batch->author, memory_order_acquire);
    if (author == self || author == SEVERAL_THREADS || batch == also) apply_batch(batch);
  }
}

void batches_apply_all(void) {
  for (uint64_t open = load_open_batches(); open; open &= open - 1)
    apply_batch(&batches[shmemi_lowest_bit(open)]);
}

/* A program may wait for an answer to its put in ways that the library never sees. */
static uint64_t apply_left_overs(void *unused) {
  (void)unused;
  batches_apply_all();
  pthread_mutex_lock(&opening);
  if (!load_open_batches()) chore_runs_left--;
  bool goes_on = chore_runs_left > 0;
  pthread_mutex_unlock(&opening);
  return goes_on ? LONGEST_DELAY_NS : CHORE_DONE;
}

static void publish(uint64_t open) {
  atomic_store_explicit(&open_batches, open, memory_order_release);
  if (open)
    atomic_fetch_or_explicit(&transport_pending, PENDING_BATCHES, memory_order_release);
  else
    atomic_fetch_and_explicit(&transport_pending, ~(unsigned)PENDING_BATCHES, memory_order_release);
  segment_allow_direct_access(!open);
}

static void set_open(batch_t *batch, bool is_open) {
  lock(batch);
  apply_ring(batch);
  batch->is_open = is_open;
  unlock(batch);
}

batch_t *batch_open(void) {
  batch_t *batch = NULL;
  pthread_mutex_lock(&opening);
  uint64_t open = load_open_batches();
  if (~open && (chore_runs_left || chore_schedule(&chore, LONGEST_DELAY_NS))) {
    chore_runs_left = IDLE_RUNS;
    batch = &batches[shmemi_lowest_bit(~open)];
    publish(open | shmemi_bit(shmemi_lowest_bit(~open)));
    set_open(batch, true);
  }
  pthread_mutex_unlock(&opening);
  return batch;
}

void batch_close(batch_t *batch) {
  pthread_mutex_lock(&opening);
  set_open(batch, false);
  publish(load_open_batches() & ~shmemi_bit((unsigned)(batch - batches)));
  pthread_mutex_unlock(&opening);
}

void batches_stop(void) {
  SHMEMI_ASSERT(!load_open_batches());
  chore_cancel(&chore);
  chore_runs_left = 0;
}
