/* What the PEs of a collective call tell each other about their buffers, which need not lie at the
 * same place on all of them. */
#ifndef COLLECTIVES_OFFERS_H
#define COLLECTIVES_OFFERS_H

#include "collectives/group.h"

/* A place in symmetric memory, or zeros. */
typedef struct {
  uint64_t segment_key, offset;
} location_t;

location_t location_of(const void *address);
/* This PE's address for a place that another PE has named. Ends the job if there is none. */
const char *location_address(const char *routine, location_t location, int pe);

typedef struct {
  uint64_t size; /* of the source */
  location_t source, other;
} offer_t;

typedef struct {
  group_t group;
  const char *source;
  offer_t own;
  bool are_equal;
} offers_t;

/* Each is a call's first barrier. The second is the quicker for an active set, if the offers turn
 * out equal. `other` is any second buffer, or NULL. Both end the job unless the source is
 * symmetric. */
offers_t offers_exchange(group_t group, const void *source, size_t size, const void *other);
offers_t offers_compare(group_t group, const void *source, size_t size, const void *other);

/* These hold until the group's next barrier. */
offer_t offer_of(const offers_t *offers, int rank);
const char *offered_source(const offers_t *offers, int rank);

/* The call's last barrier, after which a PE may change its source. */
void offers_withdraw(const offers_t *offers);

/* Where a PE puts its result together: in dest, or in a buffer of its own if dest overlaps a source
 * that others are still reading. result_deliver follows the last barrier. */
char *result_place(const char *routine, void *dest, size_t size, bool overlaps);
void result_deliver(const char *routine, void *dest, char *place, size_t size);

#endif
