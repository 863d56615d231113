#include "team/founders.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/system/os.h"
#include "process/ending.h"
#include "team/node_barrier.h"

enum { BOX_EMPTY, BOX_TAKEN, BOX_FULL };

/* Letters that have come, oldest first. Some are for another thread's call, or for a later one. */
typedef struct kept {
  letter_t letter;
  struct kept *next;
} kept_t;

static kept_t *oldest;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int by_number(const void *a, const void *b) {
  int first = *(const int *)a;
  int second = *(const int *)b;
  return (first > second) - (first < second);
}

int founders_open(founders_t *founders, const char *routine, const int *pes, int count, int tag) {
  *founders = (founders_t){routine, tag, .count = count, .own = -1};
  if (!pes || count < 1 || count > node.npes)
    return fail_because(SHMEMX_ERR_INVALID, "a team needs a list of 1 to %d PEs", node.npes);
  int *sorted = founders->pes = os_calloc((size_t)count, sizeof *sorted);
  if (!sorted) return SHMEMX_ERR_NO_MEMORY;
  for (int i = 0; i < count; i++) {
    sorted[i] = pes[i];
    founders->digest = digest_add(founders->digest, (uint64_t)pes[i]);
  }
  qsort(sorted, (size_t)count, sizeof *sorted, by_number);
  for (int i = 0; i < count; i++) {
    if (sorted[i] < 0 || sorted[i] >= node.npes)
      return fail_because(SHMEMX_ERR_INVALID, "there is no PE %d in a job of %d", sorted[i],
                          node.npes);
    if (i && sorted[i] == sorted[i - 1])
      return fail_because(SHMEMX_ERR_INVALID, "the list has PE %d twice", sorted[i]);
    if (sorted[i] == node.pe) founders->own = i;
  }
  if (founders->own >= 0) return SHMEMX_SUCCESS;
  return fail_because(SHMEMX_ERR_INVALID, "the list lacks this PE, and only its PEs may call");
}

void founders_close(founders_t *founders) { free(founders->pes); }

/* One box is enough: its PE empties it whenever it waits here, which the sender needs anyway. */
static bool drop_in_box(int pe, const letter_t *letter) {
  letter_box_t *box = &node_pe_control(pe)->letter_box;
  uint32_t empty = BOX_EMPTY;
  if (!atomic_compare_exchange_strong_explicit(&box->state, &empty, BOX_TAKEN, memory_order_acquire,
                                               memory_order_relaxed))
    return false;
  box->letter = *letter;
  atomic_store_explicit(&box->state, BOX_FULL, memory_order_release);
  return true;
}

static bool receive(letter_t *letter) {
  letter_box_t *box = &node_pe_control(node.pe)->letter_box;
  if (atomic_load_explicit(&box->state, memory_order_acquire) == BOX_FULL) {
    *letter = box->letter;
    atomic_store_explicit(&box->state, BOX_EMPTY, memory_order_release);
    return true;
  }
  int pe = node_is_whole_job() ? -1 : node.network->find_sender(TAG_LETTER);
  if (pe < 0) return false;
  net_transfer_t transfer = node.network->receive(pe, TAG_LETTER, letter, sizeof *letter);
  for (waiter_t waiter = {&node.progress, .is_local = true}; !node.network->is_done(&transfer);)
    wait_idle(&waiter);
  return true;
}

static void keep_arrivals(const char *routine) {
  kept_t **end = &oldest;
  for (letter_t letter; receive(&letter);) {
    while (*end) end = &(*end)->next;
    *end = os_calloc(1, sizeof **end);
    if (!*end) job_fail(routine, "%s", failure_cause());
    (*end)->letter = letter;
  }
}

/* Calls with one tag do not overlap in time, so a PE's oldest letter with it is for this call. */
static bool take(int pe, int tag, letter_t *letter) {
  kept_t **link = &oldest;
  while (*link && ((*link)->letter.pe != pe || (*link)->letter.tag != tag)) link = &(*link)->next;
  kept_t *found = *link;
  if (!found) return false;
  *letter = found->letter;
  *link = found->next;
  free(found);
  return true;
}

static pe_state_t state_if_near(int pe) { return node_holds(pe) ? node_pe_state(pe) : PE_ACTIVE; }

/* Sends a value to one PE, and returns another's. */
static uint64_t shift(const founders_t *founders, uint64_t value, int to, int from) {
  const letter_t own = {node.pe, founders->tag, founders->digest, value};
  letter_t other = {0};
  net_transfer_t sending = {0};
  bool is_sent = false;
  bool has_come = false;
  if (!node_holds(to)) sending = node.network->send(to, TAG_LETTER, &own, sizeof own);
  waiter_t waiter = {&node.progress, .routine = founders->routine, .awaits_program = true,
                     WAITS_FOR_PE(from)};
  for (;; wait_step(&waiter)) {
    /* It is read first, since a PE may do its part and then leave. */
    pe_state_t state = state_if_near(waiter.pe);
    if (!is_sent)
      is_sent = node_holds(to) ? drop_in_box(to, &own) : node.network->is_done(&sending);
    pthread_mutex_lock(&lock);
    keep_arrivals(founders->routine);
    if (!has_come) has_come = take(from, founders->tag, &other);
    pthread_mutex_unlock(&lock);
    if (is_sent && has_come) break;
    int awaited = has_come ? to : from;
    if (state != PE_ACTIVE && awaited == waiter.pe)
      barrier_refuse_leaver((call_t){founders->routine, CALL_SPLIT, 0}, awaited, state);
    waiter.pe = awaited;
  }
  if (other.digest != own.digest)
    job_fail(founders->routine,
             "PE %d has passed another list with tag %d; all PEs of a team must pass the same, and "
             "calls that overlap in time need different tags",
             from, founders->tag);
  return other.value;
}

/* By dissemination: each round doubles the PEs that this one has heard of. */
uint64_t founders_highest(const founders_t *founders, uint64_t value) {
  int count = founders->count;
  for (int distance = 1; distance < count; distance *= 2) {
    int to = founders->pes[(founders->own + distance) % count];
    int from = founders->pes[(founders->own + count - distance) % count];
    value = shmemi_max(value, shift(founders, value, to, from));
  }
  return value;
}
