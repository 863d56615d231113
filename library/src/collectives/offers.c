#include "collectives/offers.h"

#include <stdlib.h>

#include "process/ending.h"
#include "rma/rma.h"

_Static_assert(sizeof(offer_t) <= BARRIER_PAYLOAD_BYTES, "an offer travels inside a barrier");

location_t location_of(const void *address) {
  const segment_t *segment = address ? segment_find(address) : NULL;
  if (!segment) return (location_t){0};
  return (location_t){segment->key, (uint64_t)((const char *)address - segment->base)};
}

const char *location_address(const char *routine, location_t location, int pe) {
  const segment_t *segment = segment_with_key(location.segment_key);
  if (!segment || location.offset >= segment->size)
    job_fail(routine, "PE %d has passed a buffer that is not symmetric on this PE", pe);
  return segment->base + location.offset;
}

static offers_t own_offer(group_t group, const void *source, size_t size, const void *other) {
  if (size) rma_locate(group.call.routine, source, size, node.pe, ACCESS_READ);
  return (offers_t){group, source, {size, location_of(size ? source : NULL), location_of(other)}};
}

offers_t offers_exchange(group_t group, const void *source, size_t size, const void *other) {
  offers_t offers = own_offer(group, source, size, other);
  group_gather(group, &offers.own, sizeof offers.own);
  return offers;
}

offers_t offers_compare(group_t group, const void *source, size_t size, const void *other) {
  offers_t offers = own_offer(group, source, size, other);
  offers.are_equal = group_agree(group, &offers.own, sizeof offers.own);
  /* A team's barrier has gathered them too. */
  if (!offers.are_equal && !group.team) group_gather(group, &offers.own, sizeof offers.own);
  return offers;
}

offer_t offer_of(const offers_t *offers, int rank) {
  offer_t offer = offers->own;
  if (!offers->are_equal && rank != offers->group.rank)
    group_gathered(&offers->group, rank, &offer, sizeof offer);
  return offer;
}

const char *offered_source(const offers_t *offers, int rank) {
  if (offers->are_equal || rank == offers->group.rank) return offers->source;
  return location_address(offers->group.call.routine, offer_of(offers, rank).source,
                          group_pe(offers->group, rank));
}

void offers_withdraw(const offers_t *offers) {
  rma_complete(offers->group.call.routine);
  group_sync(offers->group);
  if (!offers->are_equal) group_clear_gathered(offers->group);
}

char *result_place(const char *routine, void *dest, size_t size, bool overlaps) {
  char *place = overlaps ? malloc(size) : dest;
  if (overlaps && !place)
    job_fail(routine, "dest overlaps source, and there is no memory for a copy of %s",
             SIZE_TEXT(size));
  return place;
}

void result_deliver(const char *routine, void *dest, char *place, size_t size) {
  if (place == dest) return;
  rma_copy(routine, dest, place, size);
  free(place);
}
