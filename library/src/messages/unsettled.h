/* What this PE has sent and no quiet has followed yet, and the order between the two paths to a PE.
 *
 * Messages take effect in order. One-sided calls do not, and the two paths know nothing of each
 * other. So a message waits until the earlier one-sided puts have arrived, and what might overtake
 * a message goes as a message too. Any thread may call these. */
#ifndef MESSAGES_UNSETTLED_H
#define MESSAGES_UNSETTLED_H

#include "route/route.h"

typedef enum { PATH_MESSAGES, PATH_ONE_SIDED, PATHS } path_t;

/* False leaves a cause. unsettled_close follows in either case. */
bool unsettled_open(void);
void unsettled_close(void);

/* Called once an operation is in the outbox, or has been given to the network. The first is enough
 * on a network without one-sided calls. */
void unsettle(int pe, path_t path);
void unsettle_write(place_t place, size_t size, path_t path);

/* What an operation must follow. */
typedef struct {
  bool needs_messages;
  bool needs_flush;   /* even if it is one-sided */
  uint64_t puts_made; /* one-sided, before it */
} order_t;

order_t unsettled_order(place_t place, size_t size, bool is_write);

/* Whether the first so many one-sided puts have arrived. It sees to it that they will. */
bool unsettled_flush(int pe, uint64_t puts);

void unsettled_fence(void);
void unsettled_quiet(void);

#endif
