#include "proxy/deferred.h"

#include "messages/client.h"
#include "messages/protocol.h"
#include "messages/transfers.h"
#include "proxy/requests.h"
#include "rma/rma.h"

typedef struct {
  uint64_t ticket;
  const transfer_t *put; /* or NULL for a quiet, which waits for so many queued transfers */
  uint64_t queued;
} deferred_t;

/* A put lies at the place of its first ticket, which therefore gets its reply last. */
static transfer_t puts_by_ticket[SHMEMI_MAILBOX_REQUESTS];
static deferred_t list[SHMEMI_MAILBOX_REQUESTS];
static size_t length;

static transfer_t *start_put(const char *routine, const shmemi_request_t *request,
                             uint64_t ticket) {
  if (request->kind != SHMEMI_ASK_PUT_DIRECT || request->size <= MOST_PACKED) return NULL;
  char *source = request_buffer(request);
  gpu_memory_t memory = gpu_kind_of(source);
  place_t place = rma_locate(routine, request->address, request->size, request->pe, ACCESS_WRITE);
  if (place.route != ROUTE_MESSAGES || !remote_takes(source, memory)) return NULL;
  transfer_t *put = &puts_by_ticket[ticket % SHMEMI_MAILBOX_REQUESTS];
  *put = (transfer_t){TRANSFER_PUT, memory, place, source, request->size};
  unsettled_fence();
  transfer_start(put);
  return put;
}

bool deferred_start(const char *routine, const shmemi_request_t *request, const uint64_t *tickets,
                    size_t count) {
  uint64_t queued = transfers_queued();
  const transfer_t *put = start_put(routine, request, tickets[0]);
  if (!put && (request->kind != SHMEMI_ASK_QUIET || transfers_have_ended(queued))) return false;
  for (size_t i = 0; i < count; i++) list[length++] = (deferred_t){tickets[i], put, queued};
  return true;
}

bool deferred_exist(void) { return length != 0; }

bool deferred_take(const char *routine, uint64_t *ticket) {
  if (length) transfers_advance();
  for (size_t i = length; i-- > 0;) {
    deferred_t entry = list[i];
    if (entry.put ? !transfer_is_done(entry.put) : !transfers_have_ended(entry.queued)) continue;
    if (i + 1 < length && entry.put && list[i + 1].put == entry.put) return false; /* just done */
    memmove(&list[i], &list[i + 1], (--length - i) * sizeof entry);
    if (!entry.put) rma_settle(routine, ~(unsigned)(PENDING_KERNELS | PENDING_QUEUED));
    *ticket = entry.ticket;
    return true;
  }
  return false;
}
