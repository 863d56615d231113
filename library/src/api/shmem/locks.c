/* Locks between PEs are ticket locks, so PEs get them in the order of asking. Only one copy of the
 * symmetric word is used: that of the first PE that has one. Its upper half is the next ticket to
 * hand out, and its lower half the ticket being served. It returns to 0 when nobody is waiting. */
#include "api/entry.h"
#include "base/wait.h"
#include "bootstrap/node.h"

static const uint64_t TICKET = (uint64_t)1 << 32;

static uint64_t apply(const char *routine, long *lock, shmemi_atomic_op_t op, uint64_t value,
                      uint64_t expected) {
  const segment_t *segment = segment_find(lock);
  apply_own_batches();
  return rma_atomic(routine, lock, (atomic_t){value, expected, op, sizeof *lock},
                    segment ? segment->members.start : 0);
}

typedef struct {
  const long *lock;
  uint32_t ahead; /* PEs that get it first, with the one that holds it */
} turn_t;

static void describe_turn(const waiter_t *waiter, wait_text_t *text) {
  const turn_t *turn = waiter->subject;
  snprintf(text->text, sizeof text->text, "the lock at %p, behind its holder and %u more",
           (const void *)turn->lock, turn->ahead - 1);
}

ROUTINE(void, shmem_set_lock, (long *lock)) {
  RANGE(NAME, 0);
  uint64_t word = apply(NAME, lock, SHMEMI_ATOMIC_ADD, TICKET, 0);
  uint32_t ticket = (uint32_t)(word / TICKET);
  /* While the queue advances our turn may come soon, so the back-off starts again. */
  while ((uint32_t)word != ticket) {
    turn_t turn = {lock, ticket - (uint32_t)word};
    waiter_t waiter = {&node.progress, .routine = NAME, .describe = describe_turn,
                       .subject = &turn};
    while (ticket - (uint32_t)word == turn.ahead) {
      wait_step(&waiter);
      word = apply(NAME, lock, SHMEMI_ATOMIC_FETCH, 0, 0);
    }
  }
}

ROUTINE(int, shmem_test_lock, (long *lock)) {
  if (apply(NAME, lock, SHMEMI_ATOMIC_COMPARE_SWAP, TICKET, 0) == 0) return 0;
  wait_after_failed_test(&node.progress);
  return 1;
}

ROUTINE(void, shmem_clear_lock, (long *lock)) {
  rma_quiet(NAME);
  /* The first guess is that nobody else has a ticket, which saves a fetch. */
  for (uint64_t word = TICKET;;) {
    uint32_t served = (uint32_t)word + 1;
    uint64_t after = word / TICKET == served ? 0 : word / TICKET * TICKET + served;
    uint64_t seen = apply(NAME, lock, SHMEMI_ATOMIC_COMPARE_SWAP, after, word);
    if (seen == word) return;
    if (!seen) job_fail(NAME, "the lock at %p is not held", (void *)lock);
    word = seen;
  }
}
