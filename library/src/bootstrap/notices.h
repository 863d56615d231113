/* Tells other nodes that the job ends early, and learns of PEs that have died. None of this needs a
 * lock that a failing thread may hold. */
#ifndef BOOTSTRAP_NOTICES_H
#define BOOTSTRAP_NOTICES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/log.h"

typedef struct {
  uint32_t outcome;
  bool needs_printing;
  log_text_t line; /* may be empty */
} notice_t;

/* Whether the job spans nodes, and they are still within reach. The next three need this. */
bool notices_can_travel(void);

/* Does not wait, so the notice must stay as it is for the rest of the process. */
void notice_send(int pe, const notice_t *notice);
bool notice_receive(notice_t *notice);

/* A barrier of all PEs. Returns false if it has to give up, at this time of clock_ns. */
bool notices_exchange(uint64_t deadline);

/* Whether some other PE has died or is out of reach. If so, the cause names it. Each PE watches
 * only a few others, and none where a launcher does. For one thread. */
bool notices_find_lost_pe(void);

#endif
