/* What must not wait for a PE that is stopped. The job has three PEs, each a node. */
#include <slabshmem/abi/job.h>
#include <stdlib.h>

#include "make_heap.h"
#include "stopping.h"

#define LARGE (16 * MIB) /* more than all packets hold */
enum { SMALL = 20000 };

#ifdef HAS_FAKE_GPU
#define MEMORY SHMEMX_MEM_DEVICE
#else
#define MEMORY SHMEMX_MEM_HOST
#endif

static char *bytes;

/* A block that holds this PE's number. */
static char *make_block(shmemx_heap_t heap) {
  char *block = shmemx_heap_malloc(heap, LARGE);
  if (!bytes) bytes = malloc(LARGE);
  CHECK(block && bytes);
  memset(bytes, me + 1, LARGE);
  shmem_putmem(block, bytes, LARGE, me);
  shmem_barrier_all();
  return block;
}

static bool is_from(int pe, const char *block, size_t size) {
  shmem_getmem(bytes, block, size, me);
  return bytes[0] == pe + 1 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

CASE(nbi_calls_return_while_their_target_is_stopped) {
  static uint64_t signal, counter, fetched[100];
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, MEMORY, 8 * LARGE);
  char *source = make_block(heap);
  char *dests[] = {make_block(heap), make_block(heap), make_block(heap)};
  pid_t target = process_of(1);
  if (me == 0) {
    stop(target);
    shmem_putmem_nbi(dests[0], source, LARGE, 1);
    shmem_getmem_nbi(dests[0], source, LARGE, 1);
    for (size_t at = 0; at + SMALL <= LARGE; at += SMALL)
      shmem_putmem_nbi(dests[1] + at, source + at, SMALL, 1);
    shmem_putmem_signal_nbi(dests[2], source, LARGE, &signal, 1, SHMEM_SIGNAL_SET, 1);
    for (int i = 0; i < 100; i++) shmem_uint64_atomic_fetch_inc_nbi(&fetched[i], &counter, 1);
    resume(target);
    /* No further call is needed for the transfers to go on. */
    while (!*(volatile uint64_t *)&signal) usleep(1000);
    shmem_quiet();
    uint64_t sum = 0;
    for (int i = 0; i < 100; i++) sum += fetched[i];
    CHECK_EQ(sum, 99 * 100 / 2);
    CHECK(is_from(1, dests[0], LARGE));
  } else if (me == 1) {
    shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, 1);
    CHECK(is_from(0, dests[2], LARGE));
    shmem_signal_set(&signal, 1, 0);
  }
  shmem_barrier_all();
  CHECK(me != 1 || (is_from(0, dests[0], LARGE) && is_from(0, dests[1], LARGE / SMALL * SMALL)));
  shmemx_heap_destroy(heap);
}

/* PE 1 is stopped in the middle of a put to PE 0, and of a get from it. */
CASE(unfinished_transfer_holds_up_no_other_traffic_of_its_target) {
  static long counter, is_done;
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, 8 * LARGE);
  char *source = make_block(heap);
  char *dests[] = {make_block(heap), make_block(heap)};
  pid_t sender = process_of(1);
  if (me == 1) {
    shmem_getmem_nbi(dests[0], source, 2 * MIB, 0);
    shmem_putmem_nbi(dests[0], source, LARGE, 0);
    raise(SIGSTOP);
  } else {
    await_stop(sender);
    shmem_putmem(dests[1], source, LARGE, 2 - me);
    for (long i = 0; i < 100; i++) CHECK_EQ(shmem_long_atomic_fetch_inc(&counter, 2 - me), i);
    if (me == 2) shmem_long_atomic_set(&is_done, 1, 0);
    if (me == 0) shmem_long_wait_until(&is_done, SHMEM_CMP_EQ, 1);
    if (me == 0) resume(sender);
    alarm(0);
  }
  shmem_barrier_all();
  CHECK(me == 1 ? is_from(0, dests[0], 2 * MIB) : is_from(2 - me, dests[1], LARGE));
  CHECK(me || is_from(1, dests[0], LARGE));
  shmemx_heap_destroy(heap);
}

#ifdef HAS_FAKE_GPU
static shmemi_mailbox_t *mailbox;

static bool keep_mailbox(shmemi_constant_t which, const void *value, void *stream) {
  (void)stream;
  if (which == SHMEMI_CONSTANT_JOB) mailbox = ((const shmemi_job_t *)value)->mailbox;
  return true;
}

/* As a kernel's thread would, in the mailbox's first lap. */
static const shmemi_mail_t *ask(int ticket, shmemi_request_t request) {
  shmemi_mail_t *mail = &mailbox->mails[ticket];
  CHECK_EQ(mail->turn, SHMEMI_TURN_VACANT);
  mail->request = request;
  __atomic_store_n(&mail->turn, SHMEMI_TURN_SENT, __ATOMIC_RELEASE);
  return mail;
}

static bool has_reply(const shmemi_mail_t *mail) {
  return __atomic_load_n(&mail->turn, __ATOMIC_ACQUIRE) == SHMEMI_TURN_REPLIED;
}

CASE(kernels_large_put_and_quiet_hold_up_no_other_kernels_request) {
  static shmemi_listener_t listener = {SHMEMI_JOB_LAYOUT, keep_mailbox};
  shmemi_job_listen(&listener);
  shmemx_heap_t heap = make_heap(SHMEM_TEAM_WORLD, MEMORY, 8 * LARGE);
  char *source = make_block(heap);
  char *dest = make_block(heap);
  char *other = make_block(heap);
  pid_t target = process_of(1);
  if (me == 0) {
    stop(target);
    shmem_putmem_nbi(other, bytes, LARGE, 1);
    const shmemi_mail_t *put = ask(
        0, (shmemi_request_t){SHMEMI_ASK_PUT_DIRECT, true, 1, dest, LARGE, {(uintptr_t)source}});
    const shmemi_mail_t *quiet = ask(1, (shmemi_request_t){SHMEMI_ASK_QUIET, true});
    const shmemi_mail_t *get = ask(2, (shmemi_request_t){SHMEMI_ASK_GET_WORD, true, 2, source, 1});
    while (!has_reply(get)) usleep(1000);
    CHECK(get->request.atomic.value == 3 && !has_reply(put) && !has_reply(quiet));
    resume(target);
    while (!has_reply(put) || !has_reply(quiet)) usleep(1000);
  }
  shmem_barrier_all();
  CHECK(me != 1 || (is_from(0, dest, LARGE) && is_from(0, other, LARGE)));
  shmemx_heap_destroy(heap);
  shmemi_job_unlisten(&listener);
}
#endif
