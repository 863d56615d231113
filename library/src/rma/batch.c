#include "rma/batch.h"

#include <pthread.h>
#include <stdalign.h>

#include "base/biased_lock.h"
#include "base/system/background.h"

enum {
  BURST = 16, /* about as many misses as a core can have under way */
  DEPTH = 2 * BURST,
  MOST_BATCHES = 64,
  LONGEST_DELAY_NS = 4000000,
  IDLE_RUNS = 25, /* the task stays this long after the last batch, in case another opens */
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
  alignas(64) biased_lock_t lock;
  bool is_open;
  atomic_uint added;   /* operations so far; the next one goes to this place in the ring */
  atomic_uint count;   /* of the last ones, which are still to be applied */
  unsigned added_then; /* at the task's last run */
  operation_t ring[DEPTH];
};

/* Batches are never freed, so a thread may apply one while another closes it. */
static batch_t batches[MOST_BATCHES];
static _Atomic uint64_t open_batches; /* a bit for each */

static uint64_t apply_left_overs(void *unused);

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static background_task_t task = {apply_left_overs};
static int task_runs_left;

ALWAYS_INLINE void apply(const operation_t *operation) {
  atomic_kind_t kind = operation->kind;
  if (kind.op == PUT)
    copy_once(operation->target, operation->bytes, kind.width);
  else
    shmemi_atomic_apply(operation->target, (atomic_t){operation->value, 0, kind.op, kind.width});
}

/* Applies the oldest operations, until this many are left. */
__attribute__((noinline)) static void apply_down_to(batch_t *batch, unsigned left) {
  unsigned added = atomic_load_explicit(&batch->added, memory_order_relaxed);
  for (unsigned age = atomic_load_explicit(&batch->count, memory_order_relaxed); age > left; age--)
    apply(&batch->ring[(added - age) % DEPTH]);
  atomic_store_explicit(&batch->count, left, memory_order_release);
}

/* Operations are applied in bursts. An atomic instruction waits for all that comes before it, so
 * one between each two prefetches would keep their TLB misses from overlapping. */
ALWAYS_INLINE void add(batch_t *batch, char *target, atomic_kind_t kind, const void *bytes,
                       size_t size) {
  __builtin_prefetch(target, 1);
  uintptr_t self = thread_id();
  atomic_bool *held = biased_lock(&batch->lock, self);
  unsigned count = atomic_load_explicit(&batch->count, memory_order_relaxed);
  unsigned added = atomic_load_explicit(&batch->added, memory_order_relaxed);
  if (__builtin_expect(atomic_load_explicit(&batch->author, memory_order_relaxed) != self, 0))
    atomic_store_explicit(&batch->author, count ? SEVERAL_THREADS : self, memory_order_release);

  operation_t *operation = &batch->ring[added % DEPTH];
  operation->target = target;
  operation->kind = kind;
  copy_once(operation->bytes, bytes, size);
  atomic_store_explicit(&batch->added, added + 1, memory_order_relaxed);
  atomic_store_explicit(&batch->count, count + 1, memory_order_release);
  if (count + 1 == DEPTH || !batch->is_open) apply_down_to(batch, batch->is_open ? BURST : 0);
  biased_unlock(held);
}

void batch_put(batch_t *batch, char *target, const void *source, size_t size) {
  SHMEMI_ASSERT(size && size <= LARGEST_BATCHED_PUT);
  if (size > sizeof(uint64_t)) __builtin_prefetch(target + size - 1, 1);
  add(batch, target, (atomic_kind_t){PUT, (uint8_t)size}, source, size);
}

void batch_atomic(batch_t *batch, char *target, uint64_t value, atomic_kind_t kind) {
  add(batch, target, kind, &value, sizeof value);
}

static void apply_batch(batch_t *batch) {
  if (!atomic_load_explicit(&batch->count, memory_order_acquire)) return;
  atomic_bool *held = biased_lock(&batch->lock, thread_id());
  apply_down_to(batch, 0);
  biased_unlock(held);
}

static uint64_t load_open_batches(void) {
  return atomic_load_explicit(&open_batches, memory_order_acquire);
}

void batches_apply_own(const batch_t *also) {
  uintptr_t self = thread_id();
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

/* A program may wait for a reply to its put in ways that the library never sees. A batch whose
 * ring has turned since the last run holds nothing old, and is left undisturbed. */
static uint64_t apply_left_overs(void *unused) {
  (void)unused;
  for (uint64_t open = load_open_batches(); open; open &= open - 1) {
    batch_t *batch = &batches[shmemi_lowest_bit(open)];
    unsigned added = atomic_load_explicit(&batch->added, memory_order_relaxed);
    if (added - batch->added_then < DEPTH) apply_batch(batch);
    batch->added_then = added;
  }
  biased_locks_enable();
  pthread_mutex_lock(&opening);
  if (!load_open_batches()) task_runs_left--;
  bool goes_on = task_runs_left > 0;
  pthread_mutex_unlock(&opening);
  return goes_on ? LONGEST_DELAY_NS : TASK_DONE;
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
  atomic_bool *held = biased_lock(&batch->lock, thread_id());
  apply_down_to(batch, 0);
  batch->is_open = is_open;
  biased_unlock(held);
}

/* The first vacant batch whose lock can favour this thread, or else the first vacant one. */
static unsigned choose_among(uint64_t vacant) {
  for (uint64_t left = vacant; left; left &= left - 1) {
    uintptr_t favourite = biased_lock_favourite(&batches[shmemi_lowest_bit(left)].lock);
    if (!favourite || favourite == thread_id()) return shmemi_lowest_bit(left);
  }
  return shmemi_lowest_bit(vacant);
}

batch_t *batch_open(void) {
  batch_t *batch = NULL;
  pthread_mutex_lock(&opening);
  uint64_t open = load_open_batches();
  if (~open && (task_runs_left || background_schedule(&task, LONGEST_DELAY_NS))) {
    task_runs_left = IDLE_RUNS;
    unsigned index = choose_among(~open);
    batch = &batches[index];
    publish(open | shmemi_bit(index));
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
  background_cancel(&task);
  task_runs_left = 0;
}
