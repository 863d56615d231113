#include "network/ucx/heartbeat.h"

#include <slabshmem/arch/portable.h>

#include "base/config.h"
#include "base/log.h"
#include "bootstrap/node.h"
#include "network/ucx/transfers.h"

enum { LONGEST_PERIOD_NS = 1000000000, BEATS_PER_TIMEOUT = 10, SECONDS_IF_UNREAD = 30 };

static struct {
  double timeout; /* in seconds; 0 unless started */
  uint64_t sent_ns, checked_ns, silence_ns;
  net_transfer_t incoming;
} beats;

static int previous_pe(void) { return (node.pe + node.npes - 1) % node.npes; }

static void send_beat(uint64_t now) {
  net_transfer_t beat = ucx_signal_aside((node.pe + 1) % node.npes, TAG_HEARTBEAT);
  ucx_abandon(&beat);
  beats.sent_ns = now;
}

static void expect_beat(void) {
  beats.incoming = ucx_receive(previous_pe(), TAG_HEARTBEAT, NULL, 0);
  beats.silence_ns = 0;
}

void heartbeat_start(void) {
  beats.timeout = config.peer_timeout > 0 ? config.peer_timeout : SECONDS_IF_UNREAD;
  beats.checked_ns = clock_ns();
  expect_beat();
  send_beat(beats.checked_ns);
}

void heartbeat_stop(void) {
  if (beats.timeout > 0) ucx_abandon(&beats.incoming);
  beats.timeout = 0;
}

int heartbeat_check(void) {
  if (beats.timeout == 0) return -1;
  uint64_t timeout_ns = (uint64_t)(beats.timeout * 1e9);
  uint64_t period = shmemi_min(timeout_ns / BEATS_PER_TIMEOUT, LONGEST_PERIOD_NS);
  uint64_t now = clock_ns();
  if (now - beats.sent_ns >= period) send_beat(now);
  /* Time for which this process was stopped does not count, so a whole job may be suspended. */
  beats.silence_ns += shmemi_min(now - beats.checked_ns, period);
  beats.checked_ns = now;
  while (ucx_is_done(&beats.incoming)) expect_beat();
  if (beats.silence_ns < timeout_ns) return -1;
  return fail_because(previous_pe(),
                      "PE %d has died or is out of reach: it has been silent for %g seconds; see "
                      "ROCSHMEM_PEER_TIMEOUT",
                      previous_pe(), beats.timeout);
}
