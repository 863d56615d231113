#include "network/heartbeat.h"

#include <pthread.h>
#include <slabshmem/arch/portable.h>

#include "base/config.h"
#include "base/log.h"
#include "bootstrap/node.h"

enum {
  SECONDS_IF_UNREAD = 30,
  BEATS_PER_TIMEOUT = 32,
  LONGEST_PERIOD_NS = 250000000,
  LATENESS_NS = 100000000, /* of the thread that sends a beat */
  PARTING_NS = 2000000000
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  net_transfer_t (*send)(int pe, int tag, const void *bytes, size_t size); /* NULL unless started */
  double timeout; /* a copy, since a start reads the settings again meanwhile */
  uint64_t checked_ns, silence_ns;
  bool previous_has_parted;
} beats;

double heartbeat_timeout(void) {
  return config.peer_timeout > 0 ? config.peer_timeout : SECONDS_IF_UNREAD;
}

static int previous_pe(void) { return (node.pe + node.npes - 1) % node.npes; }

static void send_beat(bool is_last) {
  static bool words[] = {false, true};
  net_transfer_t beat = beats.send((node.pe + 1) % node.npes, TAG_HEARTBEAT, &words[is_last], 1);
  node.network->abandon(&beat);
}

/* A beat that has been found is here whole, so the wait needs nothing of its sender. */
static void take_beats(void) {
  while (!beats.previous_has_parted && node.network->find_sender(TAG_HEARTBEAT) >= 0) {
    net_transfer_t beat =
        node.network->receive(previous_pe(), TAG_HEARTBEAT, &beats.previous_has_parted, 1);
    while (!node.network->is_done(&beat)) continue;
    beats.silence_ns = 0;
  }
}

void heartbeat_start(net_transfer_t (*send)(int pe, int tag, const void *bytes, size_t size)) {
  beats.send = send;
  beats.timeout = heartbeat_timeout();
  beats.checked_ns = clock_ns();
  beats.silence_ns = 0;
  beats.previous_has_parted = false;
  send_beat(false);
}

void heartbeat_stop(void) { beats.send = NULL; }

/* A pause may begin just before a beat is due, so a PE may be silent for a period more. */
static bool has_lost_previous(void) {
  uint64_t timeout_ns = (uint64_t)(beats.timeout * 1e9);
  uint64_t period = shmemi_min(timeout_ns / BEATS_PER_TIMEOUT, LONGEST_PERIOD_NS);
  uint64_t passed = clock_ns() - beats.checked_ns;
  if (!beats.send || passed < period) return false;
  beats.checked_ns += passed;
  /* Time for which this process was stopped does not count, so a whole job may be suspended. */
  beats.silence_ns += shmemi_min(passed, period + LATENESS_NS);
  send_beat(false);
  take_beats();
  return !beats.previous_has_parted && beats.silence_ns > timeout_ns + period + LATENESS_NS;
}

int heartbeat_check(void) {
  pthread_mutex_lock(&lock);
  bool is_lost = has_lost_previous();
  pthread_mutex_unlock(&lock);
  if (!is_lost) return -1;
  return fail_because(previous_pe(),
                      "PE %d has died or is out of reach: it has been silent for %g seconds; see "
                      "ROCSHMEM_PEER_TIMEOUT",
                      previous_pe(), beats.timeout);
}

/* Taking the last beats only keeps the network tidy, so it is not worth a long wait. */
void heartbeat_part(void) {
  pthread_mutex_lock(&lock);
  bool has_started = beats.send != NULL;
  if (has_started) send_beat(true);
  heartbeat_stop();
  pthread_mutex_unlock(&lock);
  uint64_t deadline = clock_ns() + PARTING_NS;
  for (waiter_t waiter = {&node.progress, .is_local = true}; has_started; wait_idle(&waiter)) {
    take_beats();
    if (beats.previous_has_parted || clock_ns() > deadline) return;
  }
}
